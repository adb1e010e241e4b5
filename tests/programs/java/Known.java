import java.lang.management.ManagementFactory;
import java.util.function.LongUnaryOperator;

/**
 * Works for some milliseconds of CPU time, in stacks that are all known. spin() runs three times
 * as long under heavy() as under light(), and as long again under the others together.
 */
public class Known {
    interface Shape {
        long area(long x);
    }

    static class Square implements Shape {
        public long area(long x) { return spin(x, 50); }
    }

    static class Circle implements Shape {
        public long area(long x) { return spin(x, 50); }
    }

    static class Line implements Shape {
        public long area(long x) { return spin(x, 50); }
    }

    static class Failure extends RuntimeException {
        Failure() { super(null, null, false, false); }
    }

    static int scale = 20;
    static long sink;

    static long spin(long x, int turns) {
        for (long i = 0, end = (long) turns * scale; i < end; i++)
            x = (x ^ x >>> 7) * 31 + i;
        return x;
    }

    static long heavy(long x) { return spin(x, 600); }

    static long light(long x) { return spin(x, 200); }

    static long thrower(long x, int depth) {
        if (depth > 0)
            return thrower(x, depth - 1) + 1;
        sink += spin(x, 50);
        throw new Failure();
    }

    static long catcher(long x) {
        try {
            return thrower(x, 2);
        } catch (Failure failure) {
            return x + 1;
        }
    }

    static long apply(LongUnaryOperator operator, long x) { return operator.applyAsLong(x); }

    static long round(long x, Shape shape) {
        x = light(heavy(x));
        x = apply(y -> spin(y, 100), catcher(x));
        return shape.area(x);
    }

    public static void main(String[] arguments) throws Exception {
        var clock = ManagementFactory.getThreadMXBean();
        long span = Long.parseLong(arguments[0]) * 1000000, start = clock.getCurrentThreadCpuTime();
        if (arguments.length > 1)
            scale = Integer.parseInt(arguments[1]);
        // Each new class undoes what the compiler has assumed.
        for (long used; (used = clock.getCurrentThreadCpuTime() - start) < span;) {
            long third = used * 3 / span;
            Shape shape = third == 0 ? new Square() : third == 1 ? new Circle() : new Line();
            for (int i = 0; i < 100; i++)
                sink += round(sink, shape);
        }
        // Samples are read a moment after they are taken.
        Thread.sleep(200);
    }
}
