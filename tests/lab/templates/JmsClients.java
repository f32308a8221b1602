import java.io.*;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/** OpenWire clients that stay connected, for jms_clients.py. The argument is the broker's URI. Each
 * line of input, HABIT CLIENT_ID QUEUE, starts one client, and is answered with a line. */
public class JmsClients {
    public static void main(String[] words) {
        try {
            BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
            for (String line; (line = in.readLine()) != null; System.out.println("started")) {
                String[] parts = line.split(" ");
                start(words[0], parts[0], parts[1], parts[2]);
            }
        } catch (Exception failure) {
            failure.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    static void start(String uri, String habit, String id, String name) throws JMSException {
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(uri);
        factory.setOptimizeAcknowledge(habit.equals("lazy"));
        factory.setOptimizeAcknowledgeTimeOut(0);
        factory.getPrefetchPolicy().setQueuePrefetch(100);
        Connection connection = factory.createConnection("alice", "unchecked");
        connection.setClientID(id);
        connection.start();
        boolean transacted = habit.equals("uncommitted");
        Session session = connection.createSession(transacted,
                transacted ? Session.SESSION_TRANSACTED : Session.AUTO_ACKNOWLEDGE);
        Queue queue = session.createQueue(name);
        switch (habit) {
            case "hung" -> session.createConsumer(queue, "region IS NULL");
            case "uncommitted" -> session.createConsumer(queue).receive();
            case "lazy" -> session.createConsumer(queue).setMessageListener(message -> {});
            case "browser" -> session.createBrowser(queue).getEnumeration().nextElement();
            case "flood" -> new Thread(() -> flood(session, queue)).start();
            default -> throw new IllegalArgumentException(habit);
        }
    }

    static void flood(Session session, Queue queue) {
        try {
            for (MessageProducer producer = session.createProducer(queue);;) {
                producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
                producer.send(session.createTextMessage(" ".repeat(10_000)));
            }
        } catch (JMSException closed) {
            return;
        }
    }
}
