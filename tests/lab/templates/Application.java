import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.util.*;
import javax.jms.*;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.apache.activemq.*;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQTextMessage;
import org.apache.activemq.command.MessageId;
import org.apache.activemq.command.ProducerId;
import org.apache.activemq.command.ProducerInfo;
import org.apache.activemq.command.SessionId;
import org.apache.activemq.command.XATransactionId;

/**
 * An application whose OpenWire connections stay open, for application.py. It answers each line of
 * JSON on its standard input with one on its standard output.
 */
public class Application {
    static final ObjectMapper JSON = new ObjectMapper();
    static final long PATIENCE_MS = 60_000;
    static final Map<Integer, ActiveMQConnection> connections = new HashMap<>();
    static long producers;

    public static void main(String[] none) throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null;)
            System.out.println(JSON.writeValueAsString(answer(JSON.readTree(line))));
        Runtime.getRuntime().halt(0);
    }

    static Object answer(JsonNode request) throws Exception {
        int number = request.get("connection").asInt();
        ActiveMQConnection connection = connections.get(number);
        switch (request.get("op").asText()) {
            case "connect": connections.put(number, connect(request)); return null;
            case "hold": return hold(connection, request);
            case "temporary": return temporaryQueue(connection, request.get("count").asInt());
            case "send_as": sendAs(connection, request); return null;
            case "xa": return work((XAConnection) connection, request);
            case "recover": return recover((XAConnection) connection);
            case "close": close(connection); return null;
            default: throw new IllegalArgumentException(request.toString());
        }
    }

    /** With no prefetch, a consumer holds exactly what it has received. */
    static ActiveMQConnection connect(JsonNode request) throws JMSException {
        String uri = request.get("uri").asText();
        ActiveMQConnectionFactory factory = request.get("xa").asBoolean()
                ? new ActiveMQXAConnectionFactory(uri) : new ActiveMQConnectionFactory(uri);
        factory.setClientID(request.get("client_id").textValue());
        factory.getPrefetchPolicy().setAll(0);
        ActiveMQConnection connection = (ActiveMQConnection) factory.createConnection();
        connection.start();
        return connection;
    }

    static void close(Connection connection) {
        try {
            connection.close();
        } catch (JMSException closedByTheBroker) {
            // There is nothing left to close.
        }
    }

    static Destination destination(String name) {
        return ActiveMQDestination.createDestination(name, ActiveMQDestination.QUEUE_TYPE);
    }

    static List<String> receive(Session session, String source, String durable, int count) throws JMSException {
        MessageConsumer consumer = durable == null ? session.createConsumer(destination(source))
                : session.createDurableSubscriber((Topic) destination(source), durable);
        List<String> ids = new ArrayList<>();
        while (ids.size() < count)
            ids.add(Objects.requireNonNull(consumer.receive(PATIENCE_MS), "too few messages").getJMSMessageID());
        return ids;
    }

    static List<String> hold(Connection connection, JsonNode request) throws JMSException {
        Session session = connection.createSession(request.get("transacted").asBoolean(), Session.CLIENT_ACKNOWLEDGE);
        return receive(session, request.get("source").asText(), null, request.get("count").asInt());
    }

    static String temporaryQueue(Connection connection, int count) throws JMSException {
        Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        TemporaryQueue queue = session.createTemporaryQueue();
        for (int i = 0; i < count; i++)
            session.createProducer(queue).send(session.createTextMessage("reply"));
        return queue.getQueueName();
    }

    /** The broker's AMQP connector keeps a client's own id in this way. */
    static void sendAs(ActiveMQConnection connection, JsonNode request) throws JMSException {
        SessionId session = new SessionId(connection.getConnectionInfo().getConnectionId(), -1);
        ProducerId producer = new ProducerId(session, ++producers);
        connection.syncSendPacket(new ProducerInfo(producer));
        ActiveMQTextMessage message = new ActiveMQTextMessage();
        message.setText(request.get("body").asText());
        message.setProducerId(producer);
        message.setMessageId(new MessageId(producer, 1));
        message.getMessageId().setTextView(request.get("id").asText());
        message.setJMSDestination(destination(request.get("to").asText()));
        message.setJMSCorrelationID(message.getText());
        message.setPersistent(true);
        connection.syncSendPacket(message);
    }

    /** Returns the transaction's id as ActiveMQ writes it. */
    static String work(XAConnection connection, JsonNode request) throws Exception {
        XATransactionId xid = new XATransactionId();
        xid.setFormatId(request.get("format").asInt());
        xid.setGlobalTransactionId(HexFormat.of().parseHex(request.get("global").asText()));
        xid.setBranchQualifier(HexFormat.of().parseHex(request.get("branch").asText()));
        XASession session = connection.createXASession();
        XAResource resource = session.getXAResource();
        resource.start(xid, XAResource.TMNOFLAGS);
        for (JsonNode take : request.get("takes"))
            receive(session, take.get(0).asText(), take.path(2).textValue(), take.get(1).asInt());
        for (JsonNode send : request.get("sends"))
            for (int n = 1; n <= send.get(1).asInt(); n++)
                session.createProducer(destination(send.get(0).asText())).send(session.createTextMessage("sent " + n));
        resource.end(xid, XAResource.TMSUCCESS);
        if (request.get("prepare").asBoolean())
            resource.prepare(xid);
        return xid.toString();
    }

    static List<String> recover(XAConnection connection) throws Exception {
        Xid[] prepared = connection.createXASession().getXAResource().recover(XAResource.TMSTARTRSCAN);
        return Arrays.stream(prepared).map(Xid::toString).toList();
    }
}
