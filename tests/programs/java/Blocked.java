import java.util.concurrent.CountDownLatch;

/** Blocks a thread in each way, and says "ready". */
public class Blocked {
    interface Work {
        void run() throws Exception;
    }

    static final Object held = new Object();

    static void sleeps() throws Exception { Thread.sleep(1000000); }

    static void parks() throws Exception { new CountDownLatch(1).await(); }

    static void enters() {
        synchronized (held) {
            System.out.println("entered");
        }
    }

    static synchronized void waits() throws Exception { Blocked.class.wait(); }

    static void start(String name, Work work) throws Exception {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (Exception exception) {
                throw new IllegalStateException(exception);
            }
        }, "a-thread-with-a-long-name-that-" + name);
        thread.setDaemon(true);
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE)
            Thread.sleep(1);
    }

    public static void main(String[] arguments) throws Exception {
        synchronized (held) {
            // The first to wait for a monitor wakes now and then, and the others do not.
            start("polls", Blocked::enters);
            Thread.sleep(100);
            start("sleeps", Blocked::sleeps);
            start("parks", Blocked::parks);
            start("enters", Blocked::enters);
            start("waits", Blocked::waits);
            System.out.println("ready");
            Thread.sleep(1000000);
        }
    }
}
