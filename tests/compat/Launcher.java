import java.net.URI;
import java.util.concurrent.CountDownLatch;
import org.apache.activemq.broker.BrokerFactory;
import org.apache.activemq.broker.BrokerService;

/** bin/activemq.jar: `start [URI]` runs a broker, and runs it anew when it has lost its lock. */
public class Launcher {
    public static void main(String[] words) {
        try {
            URI xml = new URI(words.length > 1 ? words[1] : "xbean:activemq.xml");
            while (runToEnd(BrokerFactory.createBroker(xml))) {
                System.out.println("Restarting broker");
            }
            System.exit(0);
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }

    /** Returns whether the broker wants to be started again. */
    private static boolean runToEnd(BrokerService broker) throws Throwable {
        broker.start();
        if (!broker.waitUntilStarted()) {
            throw new IllegalStateException("the broker did not start", broker.getStartException());
        }
        CountDownLatch stopped = new CountDownLatch(1);
        broker.addShutdownHook(stopped::countDown);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(broker)));
        stopped.await();
        return broker.isRestartRequested();
    }

    private static void stop(BrokerService broker) {
        try {
            broker.stop();
        } catch (Exception failure) {
            failure.printStackTrace();
        }
    }
}
