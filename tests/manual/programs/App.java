// The manual's app.jar: it renders and compresses text.
import java.util.zip.Deflater;

public class App {
    static byte[] render(int page) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < 20000; i++)
            text.append(i * 7919L * page % 65521).append(' ');
        return text.toString().getBytes();
    }

    static int compress(byte[] text) {
        Deflater deflater = new Deflater();
        deflater.setInput(text);
        deflater.finish();
        int size = deflater.deflate(new byte[text.length]);
        deflater.end();
        return size;
    }

    public static void main(String[] arguments) {
        for (int page = 1; page <= 60; page++)
            compress(render(page));
    }
}
