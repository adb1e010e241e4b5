/** Does the work of Known in threads that each live for a moment. */
public class Relay {
    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 200; i++) {
            Thread thread = new Thread(() -> {
                for (int round = 0; round < 50; round++)
                    Known.sink += Known.round(Known.sink, new Known.Line());
            });
            thread.start();
            thread.join();
        }
        Thread.sleep(200);
    }
}
