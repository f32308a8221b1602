import java.util.Random;
import javax.jms.*;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.XATransactionId;

/** URI SEED STEPS: random traffic of every kind that leaves a record in the journal. */
public class Workload {
    static final String[] QUEUES = {"Q.1", "Q.2", "Q.3", "orders", "注文😀"};
    static final String[] TOPICS = {"prices", "news"};
    static final String[] SELECTORS = {null, "n < 3", "n >= 3", null};
    static final int PATIENCE = 100;

    static Random random;
    static ActiveMQConnection connection;
    static XAConnection xa;

    interface Work { void in(Session session) throws Exception; }

    public static void main(String[] arguments) throws Exception {
        String uri = arguments[0] + "?jms.prefetchPolicy.all=5&jms.watchTopicAdvisories=false"
                + "&jms.redeliveryPolicy.initialRedeliveryDelay=0";
        random = new Random(Long.parseLong(arguments[1]));
        connection = (ActiveMQConnection) new ActiveMQConnectionFactory(uri).createConnection();
        connection.setClientID("app");
        connection.start();
        xa = new ActiveMQXAConnectionFactory(uri).createXAConnection();
        xa.start();
        for (int left = Integer.parseInt(arguments[2]); left > 0; left--)
            step(random.nextInt(100));
        xa.close();
        connection.close();
    }

    static void step(int dice) throws Exception {
        if (dice < 12) plainly(session -> send(session, queue(), 30, 0));
        else if (dice < 24) plainly(session -> send(session, topic(), 20, 0));
        else if (dice < 40) plainly(Workload::churn);
        else if (dice < 54) plainly(session -> take(session.createConsumer(queue()), 80));
        else if (dice < 70) plainly(session -> take(subscriber(session), 80));
        else if (dice < 74) plainly(session -> send(session, queue(), 3, 1));
        else if (dice < 86) locally(Workload::mixed);
        else if (dice < 93) globally();
        else if (dice < 95) settle();
        else if (dice < 98) plainly(Workload::unsubscribe);
        else connection.destroyDestination(new ActiveMQQueue(QUEUES[2]));
    }

    static Queue queue() { return new ActiveMQQueue(QUEUES[random.nextInt(QUEUES.length)]); }

    static Topic topic() { return new ActiveMQTopic(TOPICS[random.nextInt(TOPICS.length)]); }

    static MessageConsumer subscriber(Session session) throws Exception {
        int which = random.nextInt(SELECTORS.length);
        Topic topic = new ActiveMQTopic(TOPICS[which / 3]);
        return session.createDurableSubscriber(topic, "sub" + which, SELECTORS[which], false);
    }

    static void unsubscribe(Session session) throws Exception {
        try {
            session.unsubscribe("sub" + random.nextInt(SELECTORS.length));
        } catch (JMSException failure) { // from 6 on it is jakarta's class, which this client lacks
            if (!failure.getMessage().contains("No durable subscription exists")) throw failure;
        }
    }

    static int send(Session session, Destination to, int most, long life) throws Exception {
        MessageProducer producer = session.createProducer(to);
        int count = 1 + random.nextInt(most);
        for (int i = 0; i < count; i++) {
            Message message = session.createTextMessage("x".repeat(random.nextInt(4000)));
            message.setIntProperty("n", random.nextInt(6));
            producer.send(message, DeliveryMode.PERSISTENT, 4, life);
        }
        return count;
    }

    static void take(MessageConsumer consumer, int most) throws Exception {
        for (int left = 1 + random.nextInt(most); left > 0 && consumer.receive(PATIENCE) != null;)
            left--;
    }

    /** Fills files that nothing holds. */
    static void churn(Session session) throws Exception {
        Queue queue = new ActiveMQQueue("churn");
        int count = send(session, queue, 150, 0);
        MessageConsumer consumer = session.createConsumer(queue);
        while (count-- > 0)
            consumer.receive(60_000);
    }

    static void mixed(Session session) throws Exception {
        take(session.createConsumer(queue()), 20);
        send(session, queue(), 30, 0);
        send(session, topic(), 5, 0);
    }

    static void plainly(Work work) throws Exception {
        Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        work.in(session);
        session.close();
    }

    static void locally(Work work) throws Exception {
        Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
        work.in(session);
        if (random.nextInt(3) == 0) session.rollback();
        else session.commit();
        session.close();
    }

    /** One that only sends may be left prepared, for settle() or for ever. */
    static void globally() throws Exception {
        XATransactionId xid = new XATransactionId();
        xid.setFormatId(7);
        xid.setGlobalTransactionId(Long.toHexString(random.nextLong()).getBytes());
        xid.setBranchQualifier(new byte[] {0, -1});
        XASession session = xa.createXASession();
        XAResource resource = session.getXAResource();
        int fate = random.nextInt(4);
        resource.start(xid, XAResource.TMNOFLAGS);
        if (fate == 0) send(session, new ActiveMQQueue(QUEUES[0]), 10, 0);
        else mixed(session);
        resource.end(xid, XAResource.TMSUCCESS);
        if (fate != 1) resource.prepare(xid);
        if (fate == 2) resource.rollback(xid);
        else if (fate != 0) resource.commit(xid, fate == 1);
        session.close();
    }

    static void settle() throws Exception {
        XASession session = xa.createXASession();
        XAResource resource = session.getXAResource();
        for (Xid xid : resource.recover(XAResource.TMSTARTRSCAN)) {
            if (random.nextBoolean()) resource.commit(xid, false);
            else resource.rollback(xid);
        }
        session.close();
    }
}
