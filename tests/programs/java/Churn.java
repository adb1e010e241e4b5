import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * Loads, runs and unloads classes that differ only in their names, so each takes the addresses of
 * another. TwinA is called only through viaA(), and so on.
 */
public class Churn {
    public static class Twin_ {
        static long step(long x) { return (x ^ x >>> 7) * 31 + 1; }

        public static long work(long x) {
            for (int i = 0; i < 100000; i++)
                x = step(x);
            return x;
        }
    }

    static class Loader extends ClassLoader {
        Method load(String code, char letter) throws Exception {
            byte[] bytes = code.replace("Twin_", "Twin" + letter).getBytes(StandardCharsets.ISO_8859_1);
            return defineClass(null, bytes, 0, bytes.length).getMethod("work", long.class);
        }
    }

    static void viaA(String code) throws Exception { new Loader().load(code, 'A').invoke(null, 1L); }

    static void viaB(String code) throws Exception { new Loader().load(code, 'B').invoke(null, 1L); }

    static void viaC(String code) throws Exception { new Loader().load(code, 'C').invoke(null, 1L); }

    public static void main(String[] arguments) throws Exception {
        String code = Files.readString(Paths.get("Churn$Twin_.class"), StandardCharsets.ISO_8859_1);
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--) {
            if (round % 3 == 0)
                viaA(code);
            else if (round % 3 == 1)
                viaB(code);
            else
                viaC(code);
            System.gc();
        }
    }
}
