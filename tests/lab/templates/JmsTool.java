import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.jms.*;
import javax.jms.Queue;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;

/** ActiveMQ's own client, for jms.py. The arguments: URI COMMAND DESTINATION and the command's. */
public class JmsTool {
    static final int BATCH = 200;
    static final long PATIENCE_MS = 60_000;
    static final String ODD_TEXT = "\"é\\ \n\u001b[31m 注文 \ud83d\ude00";

    final ActiveMQConnection connection;
    final Session session;
    final Destination destination;

    JmsTool(String uri, String name) throws JMSException {
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(uri);
        factory.setTrustAllPackages(true);
        factory.setWatchTopicAdvisories(false);
        connection = (ActiveMQConnection) factory.createConnection();
        connection.getRedeliveryPolicy().setMaximumRedeliveries(-1);
        connection.start();
        session = connection.createSession(true, Session.SESSION_TRANSACTED);
        destination = ActiveMQDestination.createDestination(name, ActiveMQDestination.QUEUE_TYPE);
    }

    public static void main(String[] words) {
        try {
            JmsTool tool = new JmsTool(words[0], words[2]);
            switch (words[1]) {
                case "samples" -> tool.samples();
                case "load" -> tool.load(Integer.parseInt(words[3]), Integer.parseInt(words[4]));
                case "flow" -> tool.flow(Integer.parseInt(words[3]));
                case "browse" -> tool.browse(new FileOutputStream(words[3]));
                case "consume" -> tool.consume(new FileOutputStream(words[3]), Integer.parseInt(words[4]));
                case "reject" -> tool.reject(Integer.parseInt(words[3]), words[4]);
                default -> throw new IllegalArgumentException(words[1]);
            }
            tool.connection.close();
        } catch (Exception failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }

    List<Message> everyKind() throws JMSException {
        byte[] everyByte = new byte[256];
        for (int i = 0; i < everyByte.length; i++)
            everyByte[i] = (byte) i;
        BytesMessage bytes = session.createBytesMessage();
        bytes.writeBytes(everyByte);
        MapMessage map = session.createMapMessage();
        map.setString("text", ODD_TEXT);
        map.setLong("long", Long.MIN_VALUE);
        map.setBytes("bytes", everyByte);
        StreamMessage stream = session.createStreamMessage();
        stream.writeString(ODD_TEXT);
        stream.writeDouble(0.1);
        stream.writeChar('注');
        return List.of(session.createTextMessage(ODD_TEXT), bytes, map, stream,
                session.createObjectMessage(new ArrayList<>(List.of("object", 7, 2.5f))),
                session.createTextMessage("nul \0 and half a pair \ud83d"),
                session.createTextMessage("long ".repeat(30_000)), session.createTextMessage(""),
                session.createTextMessage(), session.createBytesMessage(), session.createMessage());
    }

    void decorate(Message message, int number) throws JMSException {
        message.setJMSCorrelationID("correlation " + ODD_TEXT + "\0\ud83d");
        message.setJMSType("type " + number);
        message.setJMSReplyTo(number % 2 == 0 ? session.createQueue("replies") : session.createTopic("news"));
        message.setStringProperty("JMSXGroupID", "group");
        message.setIntProperty("JMSXGroupSeq", number);
        Map<String, Object> values = new HashMap<>(Map.of("n", number, "boolean", true, "byte", (byte) -7,
                "short", (short) -300, "long", Long.MIN_VALUE + 1, "float", 0.1f, "double", Math.PI,
                "nan", Double.NaN, "string", "é \"注文\"", "big", "x".repeat(9000)));
        values.putAll(Map.of("char", '注', "list", List.of(1, "two"), "map", Map.of("key", 3L), "注", ""));
        values.put("null", null);
        for (var entry : values.entrySet())
            message.setObjectProperty(entry.getKey(), entry.getValue());
    }

    void samples() throws JMSException {
        MessageProducer producer = session.createProducer(destination);
        int number = 0;
        for (boolean compressed : new boolean[] {false, true}) {
            connection.setUseCompression(compressed);
            for (Message message : everyKind()) {
                decorate(message, ++number);
                producer.send(message, DeliveryMode.PERSISTENT, number % 10, number % 2 * 86_400_000L);
                session.commit();
            }
        }
    }

    void load(int count, int size) throws JMSException {
        MessageProducer producer = session.createProducer(destination);
        int batch = Math.max(1, Math.min(BATCH, BATCH * 1024 / Math.max(size, 1)));
        for (int number = 1; number <= count; number++) {
            String text = "message " + number;
            Message message = session.createTextMessage(text + " ".repeat(Math.max(0, size - text.length())));
            message.setIntProperty("n", number);
            producer.send(message);
            if (number % batch == 0 || number == count)
                session.commit();
        }
    }

    /** Sends messages of 1 KB and takes them back, as fast as the broker can. */
    void flow(int seconds) throws JMSException {
        MessageProducer producer = session.createProducer(destination);
        MessageConsumer consumer = session.createConsumer(destination);
        for (long end = System.nanoTime() + seconds * 1_000_000_000L; System.nanoTime() < end;) {
            for (int i = 0; i < BATCH; i++)
                producer.send(session.createTextMessage(" ".repeat(1024)));
            session.commit();
            for (int i = 0; i < BATCH; i++)
                next(consumer);
            session.commit();
        }
    }

    void browse(FileOutputStream file) throws Exception {
        try (OutputStream out = new BufferedOutputStream(file)) {
            for (var all = session.createBrowser((Queue) destination).getEnumeration(); all.hasMoreElements();)
                write(out, (ActiveMQMessage) all.nextElement());
            out.flush();
            file.getFD().sync();
        }
    }

    /** As a purge with a backup would: nothing is committed before it is synced. */
    void consume(FileOutputStream file, int count) throws Exception {
        MessageConsumer consumer = session.createConsumer(destination);
        try (OutputStream out = new BufferedOutputStream(file)) {
            for (int number = 1; number <= count; number++) {
                write(out, next(consumer));
                if (number % BATCH == 0 || number == count) {
                    out.flush();
                    file.getFD().sync();
                    session.commit();
                }
            }
        }
    }

    void reject(int count, String cause) throws Exception {
        connection.getRedeliveryPolicy().setMaximumRedeliveries(0);
        var left = new java.util.concurrent.Semaphore(0);
        Session listening = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        listening.createConsumer(destination).setMessageListener(message -> {
            left.release();
            throw new RuntimeException(cause);
        });
        left.acquire(count);
        connection.stop();
    }

    static ActiveMQMessage next(MessageConsumer consumer) throws JMSException {
        return (ActiveMQMessage) Objects.requireNonNull(consumer.receive(PATIENCE_MS), "too few messages");
    }

    static final ObjectMapper JSON = new ObjectMapper()
            .configure(com.fasterxml.jackson.core.JsonGenerator.Feature.ESCAPE_NON_ASCII, true);

    static void write(OutputStream out, ActiveMQMessage message) throws Exception {
        Map<String, Object> line = new LinkedHashMap<>(), properties = new TreeMap<>();
        line.put("id", message.getJMSMessageID());
        line.put("kind", message.getClass().getSimpleName().replaceAll("ActiveMQ|Message", "").toLowerCase());
        line.put("compressed", message.isCompressed());
        line.put("persistent", message.isPersistent());
        line.put("priority", message.getJMSPriority());
        line.put("timestamp", message.getJMSTimestamp());
        line.put("expiration", message.getJMSExpiration());
        line.put("redeliveries", message.getRedeliveryCounter());
        line.put("correlation_id", message.getJMSCorrelationID());
        line.put("type", message.getJMSType());
        line.put("reply_to", Objects.toString(message.getJMSReplyTo(), null));
        line.put("original_destination", Objects.toString(message.getOriginalDestination(), null));
        line.put("group", message.getGroupID() + " " + message.getGroupSequence());
        for (String name : new ArrayList<>(message.getProperties().keySet()))
            properties.put(name, typed(message.getProperty(name)));
        line.put("properties", properties);
        line.put("body", body(message));
        out.write((JSON.writeValueAsString(line) + "\n").getBytes(StandardCharsets.US_ASCII));
    }

    static String typed(Object value) {
        if (value instanceof byte[] bytes)
            return "bytes:" + HexFormat.of().formatHex(bytes);
        return value == null ? null : value.getClass().getSimpleName() + ":" + value;
    }

    static Object body(Message message) throws JMSException {
        if (message instanceof TextMessage text)
            return text.getText();
        if (message instanceof ObjectMessage object)
            return typed(object.getObject());
        if (message instanceof BytesMessage bytes) {
            byte[] all = new byte[(int) bytes.getBodyLength()];
            bytes.readBytes(all);
            return typed(all);
        }
        if (message instanceof MapMessage map) {
            Map<String, Object> entries = new TreeMap<>();
            for (Object name : Collections.list((Enumeration<?>) map.getMapNames()))
                entries.put((String) name, typed(map.getObject((String) name)));
            return entries;
        }
        return message instanceof StreamMessage stream ? items(stream) : null;
    }

    static List<String> items(StreamMessage stream) throws JMSException {
        List<String> items = new ArrayList<>();
        try {
            while (true)
                items.add(typed(stream.readObject()));
        } catch (MessageEOFException end) {
            return items;
        }
    }
}
