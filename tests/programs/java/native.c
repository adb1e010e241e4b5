// The native method of Native.java.
#include <jni.h>

__attribute__((noinline)) static void between(JNIEnv *env, jclass class)
{
    (*env)->CallStaticVoidMethod(env, class,
                                 (*env)->GetStaticMethodID(env, class, "callBack", "()V"));
    (*env)->ExceptionDescribe(env);
}

JNIEXPORT void JNICALL Java_Native_descend(JNIEnv *env, jclass class)
{
    between(env, class);
    (*env)->ExceptionClear(env);
}
