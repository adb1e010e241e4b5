/** Works in Java, called from C, called from Java. See native.c. */
public class Native {
    static native void descend();

    static void callBack() throws Exception { Known.main(new String[] { "200" }); }

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        descend();
    }
}
