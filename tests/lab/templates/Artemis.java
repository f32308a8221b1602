package org.apache.activemq.artemis.boot;

/** Has the name of Artemis' main class, and only waits. */
public class Artemis {
    public static void main(String[] arguments) throws InterruptedException {
        System.out.println("running");
        Thread.currentThread().join();
    }
}
