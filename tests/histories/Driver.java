import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.lang.reflect.Field;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import java.util.zip.CRC32;
import javax.jms.*;
import javax.jms.Message;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.apache.activemq.*;
import org.apache.activemq.broker.BrokerFactory;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.FlushCommand;
import org.apache.activemq.command.XATransactionId;
import org.apache.activemq.store.PersistenceAdapter;
import org.apache.activemq.store.kahadb.*;

/**
 * ActiveMQ's own client, and an embedded broker, for driver.py. It answers each line of JSON on its
 * standard input with one on its standard output. The arguments are the conf and data folders.
 */
public class Driver {
    static final ObjectMapper JSON = new ObjectMapper();
    static final long HOUR_MS = 3_600_000;
    static final int PATIENCE_MS = 60_000;

    static BrokerService broker;
    static final Map<String, Client> holders = new HashMap<>();

    public static void main(String[] folders) throws IOException {
        PrintStream replies = System.out;
        System.setOut(System.err);
        // On the command line, these would make this process look like an installed broker.
        System.setProperty("activemq.conf", folders[0]);
        System.setProperty("activemq.data", folders[1]);
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null;) {
            replies.println(JSON.writeValueAsString(answer(JSON.readTree(line))));
            replies.flush();
        }
        Runtime.getRuntime().halt(0);
    }

    /** What a client did before a failure is part of the reply, since the ledger needs it. */
    static Map<String, Object> answer(JsonNode request) {
        Map<String, Object> reply = new HashMap<>();
        try {
            switch (request.get("op").asText()) {
                case "start" -> reply.put("port", start(request.get("xml").asText()));
                case "stop" -> stop();
                case "checkpoint" -> broker.getPersistenceAdapter().checkpoint(true);
                case "compact" -> reply.put("compacted", compact());
                case "depths" -> reply.put("depths", depths());
                case "await-jobs" -> awaitJobs();
                case "together" -> reply.put("replies", together(request.get("clients")));
                case "hold" -> {
                    Client client = new Client(request, reply);
                    holders.put(request.get("client").asText(), client);
                    client.run();
                }
                case "release" -> reply.put("connected", release(request.get("client").asText()));
                default -> {
                    try (Client client = new Client(request, reply)) {
                        client.run();
                    }
                }
            }
        } catch (Exception failure) {
            failure.printStackTrace();
            reply.put("error", failure.toString());
        }
        return reply;
    }

    static int start(String xml) throws Exception {
        broker = BrokerFactory.createBroker(new URI("xbean:file:" + xml + "?validate=false"));
        broker.start();
        if (!broker.waitUntilStarted())
            throw new IOException("the broker did not start", broker.getStartException());
        return broker.getConnectorByName("openwire").getServer().getSocketAddress().getPort();
    }

    static void stop() throws Exception {
        broker.stop();
        broker.waitUntilStopped();
    }

    /** Closes a client that holds messages. Returns whether it was still connected. */
    static boolean release(String clientId) {
        try (Client client = holders.remove(clientId)) {
            client.connection.syncSendPacket(new FlushCommand());
            return true;
        } catch (JMSException closed) {
            return false;
        }
    }

    static Map<String, Long> depths() {
        Map<String, Long> depths = new HashMap<>();
        broker.getRegionBroker().getDestinationMap().forEach((name, destination) -> {
            if (name.isQueue())
                depths.put(name.getPhysicalName(), destination.getDestinationStatistics().getMessages().getCount());
        });
        return depths;
    }

    /** Has each store compact its acknowledgements now. Returns how many wrote a file for them. */
    static int compact() throws Exception {
        List<PersistenceAdapter> adapters = broker.getPersistenceAdapter()
                instanceof MultiKahaDBPersistenceAdapter several
                ? several.getAdapters() : List.of(broker.getPersistenceAdapter());
        Field executor = MessageDatabase.class.getDeclaredField("scheduler");
        executor.setAccessible(true);
        int compacted = 0;
        for (PersistenceAdapter adapter : adapters) {
            KahaDBStore store = ((KahaDBPersistenceAdapter) adapter).getStore();
            // Only a clean-up that has no file to remove starts a compaction.
            for (int files = -1; files != (files = store.getJournal().getFileMap().size());)
                store.checkpoint(true);
            int newest = Collections.max(store.getJournal().getFileMap().keySet());
            store.setEnableAckCompaction(true);
            store.checkpoint(true);
            ((ExecutorService) executor.get(store)).submit(() -> { }).get();
            store.setEnableAckCompaction(false);
            if (Collections.max(store.getJournal().getFileMap().keySet()) > newest)
                compacted++;
        }
        return compacted;
    }

    /** A history's jobs are due either at once or in a day. This waits for the first kind. */
    static void awaitJobs() throws Exception {
        long now = System.currentTimeMillis();
        while (!broker.getJobSchedulerStore().getJobScheduler("JMS").getAllJobs(0, now + HOUR_MS).isEmpty()) {
            if (System.currentTimeMillis() > now + PATIENCE_MS)
                throw new TimeoutException("a job that is due was not delivered");
            Thread.sleep(20);
        }
    }

    /** Runs each list of requests on a thread of its own. */
    static List<Object> together(JsonNode clients) throws Exception {
        List<FutureTask<Object>> tasks = new ArrayList<>();
        for (JsonNode requests : clients) {
            tasks.add(new FutureTask<>(() -> {
                List<Object> replies = new ArrayList<>();
                requests.forEach(request -> replies.add(answer(request)));
                return replies;
            }));
            new Thread(tasks.get(tasks.size() - 1)).start();
        }
        List<Object> replies = new ArrayList<>();
        for (FutureTask<Object> task : tasks)
            replies.add(task.get());
        return replies;
    }

    /** One connection, for one request. steps.py explains the keys of a request. */
    static class Client implements AutoCloseable {
        final JsonNode request;
        final String ending;
        final ActiveMQConnection connection;
        /** What the broker confirmed, and what it was given but has not confirmed. */
        final List<Object> done = new ArrayList<>(), unconfirmed = new ArrayList<>();
        Session session;
        XAResource resource;
        XATransactionId xid;

        Client(JsonNode request, Map<String, Object> reply) throws JMSException {
            this.request = request;
            ending = request.path("ending").asText("none");
            reply.put("done", done);
            reply.put("unconfirmed", unconfirmed);
            String uri = "tcp://127.0.0.1:" + request.get("port");
            ActiveMQConnectionFactory factory = ending.startsWith("xa")
                    ? new ActiveMQXAConnectionFactory(uri) : new ActiveMQConnectionFactory(uri);
            factory.setWatchTopicAdvisories(false);
            factory.setClientID(request.path("client").asText(null));
            factory.setUseCompression(request.path("compressed").asBoolean());
            factory.setSendAcksAsync(is("drain"));
            factory.setAlwaysSessionAsync(false);
            factory.setSendTimeout(PATIENCE_MS);
            // With no prefetch the broker itself says when it has no more.
            factory.getPrefetchPolicy().setAll(0);
            factory.getRedeliveryPolicy().setMaximumRedeliveries(ending.equals("reject") ? 0 : -1);
            factory.getRedeliveryPolicy().setPreDispatchCheck(false);
            connection = (ActiveMQConnection) factory.createConnection("application", "");
        }

        boolean is(String op) {
            return request.get("op").asText().equals(op);
        }

        void run() throws Exception {
            connection.start();
            if (connection instanceof XAConnection xa) {
                session = xa.createXASession();
                resource = ((XASession) session).getXAResource();
            } else {
                session = connection.createSession(!ending.equals("none"), Session.AUTO_ACKNOWLEDGE);
            }
            switch (request.get("op").asText()) {
                case "send" -> send();
                case "consume" -> consume();
                case "drain" -> drain();
                case "hold" -> hold();
                case "unsubscribe" -> session.unsubscribe(request.get("name").asText());
                case "resolve" -> resolve();
                case "jobs" -> listJobs();
                default -> throw new IllegalArgumentException(request.toString());
            }
        }

        @Override
        public void close() throws JMSException {
            connection.close();
        }

        static Destination destination(JsonNode address) {
            return ActiveMQDestination.createDestination(address.asText(), ActiveMQDestination.QUEUE_TYPE);
        }

        void begin(int number) throws Exception {
            if (resource == null)
                return;
            xid = new XATransactionId();
            xid.setFormatId(number);
            xid.setGlobalTransactionId(("transaction " + number).getBytes());
            xid.setBranchQualifier("branch".getBytes());
            resource.start(xid, XAResource.TMNOFLAGS);
        }

        void end() throws Exception {
            if (resource != null)
                resource.end(xid, XAResource.TMSUCCESS);
            // A transaction that did nothing is over once it is prepared.
            boolean over = resource != null && !ending.equals("xa-one-phase")
                    && resource.prepare(xid) == XAResource.XA_RDONLY;
            switch (over ? "none" : ending) {
                case "commit" -> session.commit();
                case "rollback", "reject" -> session.rollback();
                case "xa-commit" -> resource.commit(xid, false);
                case "xa-one-phase" -> resource.commit(xid, true);
                case "xa-rollback" -> resource.rollback(xid);
                default -> { }
            }
            done.addAll(unconfirmed);
            unconfirmed.clear();
        }

        void send() throws Exception {
            MessageProducer producer = session.createProducer(null);
            JsonNode to = request.get("to"), priorities = request.get("priorities");
            int first = request.get("first").asInt(), count = request.get("count").asInt();
            int batch = ending.equals("none") ? 1 : request.get("batch").asInt();
            long expiration = 0;
            for (int i = 0; i < count; i++) {
                int n = first + i;
                if (i % batch == 0)
                    begin(n);
                Message message = compose(n);
                JsonNode address = to.get(n % to.size());
                unconfirmed.add(List.of(address.asText(), n));
                producer.send(destination(address), message, DeliveryMode.PERSISTENT,
                        priorities.get(n % priorities.size()).asInt(), request.get("ttl_ms").asLong());
                expiration = message.getJMSExpiration();
                if ((i + 1) % batch == 0 || i + 1 == count)
                    end();
            }
            // Messages with a short life have expired by the next step, however fast that comes.
            for (long left; (left = expiration + 50 - System.currentTimeMillis()) > 0 && left < HOUR_MS;)
                Thread.sleep(left);
        }

        Message compose(int n) throws JMSException {
            byte[] letters = new byte[request.get("size").asInt()];
            Random random = new Random(n);
            for (int i = 0; i < letters.length; i++)
                letters[i] = (byte) ('a' + random.nextInt(16));
            String text = n + " \u00e9\u6ce8 " + new String(letters, StandardCharsets.US_ASCII);
            Message message = switch (request.get("kind").asText()) {
                case "bytes" -> session.createBytesMessage();
                case "map" -> session.createMapMessage();
                default -> session.createTextMessage(text);
            };
            if (message instanceof BytesMessage bytes)
                bytes.writeBytes(text.getBytes(StandardCharsets.UTF_8));
            if (message instanceof MapMessage map)
                map.setString("text", text);
            message.setIntProperty("n", n);
            message.setStringProperty("region", n % 3 == 0 ? "EU" : "US");
            if (n % 5 == 0) {
                message.setJMSCorrelationID("request " + n);
                message.setJMSType("order");
                message.setJMSReplyTo(session.createQueue("replies"));
                message.setDoubleProperty("amount", n / 7.0);
            }
            if (request.get("grouped").asBoolean()) {
                message.setStringProperty("JMSXGroupID", "group " + n % 4);
                message.setIntProperty("JMSXGroupSeq", n);
            }
            if (request.get("delay_ms").asLong() > 0)
                message.setLongProperty("AMQ_SCHEDULED_DELAY", request.get("delay_ms").asLong());
            return message;
        }

        MessageConsumer consumer() throws JMSException {
            Destination from = destination(request.get("source"));
            String selector = request.path("selector").asText(null);
            return from instanceof Topic topic
                    ? session.createDurableSubscriber(topic, request.get("name").asText(), selector, false)
                    : session.createConsumer(from, selector);
        }

        void consume() throws Exception {
            if (ending.equals("none"))
                session = connection.createSession(false, ActiveMQSession.INDIVIDUAL_ACKNOWLEDGE);
            MessageConsumer consumer = consumer();
            begin(request.get("serial").asInt());
            Message message;
            for (int left = request.get("count").asInt(); left > 0 && (message = consumer.receiveNoWait()) != null; left--) {
                unconfirmed.add(message.getIntProperty("n"));
                if (ending.equals("none")) {
                    message.acknowledge();
                    end();
                }
            }
            end();
        }

        void hold() throws Exception {
            session = connection.createSession(false, Session.CLIENT_ACKNOWLEDGE);
            MessageConsumer consumer = consumer();
            for (int left = request.get("count").asInt(); left > 0; left--)
                done.add(Objects.requireNonNull(consumer.receive(PATIENCE_MS), "too few messages").getJMSMessageID());
        }

        void drain() throws Exception {
            takeAll(consumer());
        }

        void takeAll(MessageConsumer consumer) throws Exception {
            long wait = request.path("wait_ms").asLong();
            Message message = wait > 0 ? consumer.receive(wait) : consumer.receiveNoWait();
            for (; message != null; message = consumer.receiveNoWait())
                done.add(describe((ActiveMQMessage) message));
        }

        /** Ends the prepared transactions in a fixed order: two in three commit. */
        void resolve() throws Exception {
            Xid[] prepared = resource.recover(XAResource.TMSTARTRSCAN);
            Arrays.sort(prepared, Comparator.comparing(Xid::getFormatId));
            for (Xid each : prepared) {
                if (each.getFormatId() % 3 == 0)
                    resource.rollback(each);
                else
                    resource.commit(each, false);
                done.add(each.getFormatId());
            }
        }

        /** The broker has sent its answers by the time it confirms a persistent request. */
        void listJobs() throws Exception {
            Destination answers = session.createTemporaryQueue();
            Message browse = session.createMessage();
            browse.setStringProperty(ScheduledMessage.AMQ_SCHEDULER_ACTION, ScheduledMessage.AMQ_SCHEDULER_ACTION_BROWSE);
            browse.setJMSReplyTo(answers);
            session.createProducer(session.createTopic(ScheduledMessage.AMQ_SCHEDULER_MANAGEMENT_DESTINATION)).send(browse);
            takeAll(session.createConsumer(answers));
        }
    }

    static Map<String, Object> describe(ActiveMQMessage message) throws Exception {
        Map<String, Object> fields = new HashMap<>();
        fields.put("n", message.getProperty("n"));
        fields.put("id", message.getJMSMessageID());
        fields.put("destination", message.getDestination().toString());
        fields.put("original_destination", Objects.toString(message.getOriginalDestination(), null));
        fields.put("persistent", message.isPersistent());
        fields.put("compressed", message.isCompressed());
        fields.put("priority", message.getJMSPriority());
        fields.put("timestamp", message.getJMSTimestamp());
        fields.put("expiration", message.getJMSExpiration());
        fields.put("redeliveries", message.getRedeliveryCounter());
        fields.put("correlation_id", message.getJMSCorrelationID());
        fields.put("type", message.getJMSType());
        fields.put("reply_to", Objects.toString(message.getJMSReplyTo(), null));
        fields.put("group", message.getGroupID() + " " + message.getGroupSequence());
        fields.put("user", message.getUserID());
        for (String name : new ArrayList<>(message.getProperties().keySet())) {
            Object value = message.getObjectProperty(name);
            fields.put("property " + name, value == null ? null : value.getClass().getSimpleName() + " " + value);
        }
        byte[] body = body(message);
        CRC32 checksum = new CRC32();
        checksum.update(body);
        fields.put("body", message.getClass().getSimpleName() + " of " + body.length + " bytes, CRC " + checksum.getValue());
        return fields;
    }

    static byte[] body(Message message) throws JMSException {
        if (message instanceof BytesMessage bytes) {
            byte[] all = new byte[(int) bytes.getBodyLength()];
            bytes.readBytes(all);
            return all;
        }
        String text = message instanceof MapMessage map ? map.getString("text")
                : message instanceof TextMessage plain ? plain.getText() : null;
        return String.valueOf(text).getBytes(StandardCharsets.UTF_8);
    }
}
