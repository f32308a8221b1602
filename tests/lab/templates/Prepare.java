import javax.jms.XAConnection;
import javax.jms.XASession;
import javax.transaction.xa.XAResource;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.command.XATransactionId;

/** Sends one message in an XA transaction, prepares it, and leaves without an outcome. */
public class Prepare {
    public static void main(String[] arguments) throws Exception {
        XATransactionId xid = new XATransactionId();
        xid.setFormatId(7);
        xid.setGlobalTransactionId("global".getBytes());
        xid.setBranchQualifier("branch".getBytes());

        XAConnection connection = new ActiveMQXAConnectionFactory(arguments[0]).createXAConnection();
        XASession session = connection.createXASession();
        XAResource resource = session.getXAResource();
        resource.start(xid, XAResource.TMNOFLAGS);
        session.createProducer(session.createQueue(arguments[1]))
                .send(session.createTextMessage("in doubt"));
        resource.end(xid, XAResource.TMSUCCESS);
        resource.prepare(xid);
        connection.close();
    }
}
