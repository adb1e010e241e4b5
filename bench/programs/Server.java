import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.security.MessageDigest;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** An HTTP server with 16 threads, and 8 clients that each send it a number of requests. */
public class Server {
    static void answer(HttpExchange exchange) throws IOException {
        long seed = Long.parseLong(exchange.getRequestURI().getQuery());
        String page = new Random(seed).ints(200).sorted().mapToObj(n -> String.format("<li>%x", n))
                          .collect(Collectors.joining("\n")).replaceAll("[a-f]+", "<b>$0</b>");
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        try (GZIPOutputStream zip = new GZIPOutputStream(body)) {
            zip.write(page.getBytes());
        }
        exchange.sendResponseHeaders(200, body.size());
        body.writeTo(exchange.getResponseBody());
        exchange.close();
    }

    static void ask(int port, int requests) {
        try {
            for (int i = 0; i < requests; i++) {
                URI uri = new URI("http://127.0.0.1:" + port + "/?" + i);
                try (var zip = new GZIPInputStream(uri.toURL().openStream())) {
                    MessageDigest.getInstance("SHA-256").digest(zip.readAllBytes());
                }
            }
        } catch (Exception exception) {
            throw new IllegalStateException(exception);
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", Server::answer);
        server.setExecutor(Executors.newFixedThreadPool(16));
        server.start();
        Thread[] clients = new Thread[8];
        for (int i = 0; i < clients.length; i++) {
            clients[i] = new Thread(
                () -> ask(server.getAddress().getPort(), Integer.parseInt(arguments[0])));
            clients[i].start();
        }
        for (Thread client : clients)
            client.join();
        System.exit(0);
    }
}
