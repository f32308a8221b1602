"""A bundle holds none of the secrets that are planted on a real pair, however they are spelled."""

import itertools
import re
import sqlite3
import zlib
from contextlib import closing

from lab import PASSWORD, Lab, Options

# Each SECRET becomes a word of its own.
IN_XML = """
<bean id="s3" class="a.B" p:accessKey="SECRET" xmlns:p="http://www.springframework.org/schema/p"/>
<bean class="a.B"><property name="api_key" value="SECRET"/></bean>
<bean class="a.B"><property name="anything" value='SECRET'/></bean>
<bean class="a.B"><constructor-arg value="SECRET"/></bean>
<bean class="a.B"><constructor-arg><value>SECRET</value></constructor-arg></bean>
<bean class="a.B"><property name="userPasswords"><map><entry key="bob" value="SECRET"/></map>
  </property></bean>
<bean class="a.B"><property name="p"><props><prop key="x">SECRET</prop></props></property></bean>
<bean class="a.B"><property name="p"><value><![CDATA[a<SECRET>b]]></value></property></bean>
<bean class="a.B"><property name="p" value="${x:SECRET}"/></bean>
<bean class="a.B"><property name="p" value="two
  SECRET lines"/></bean>
<!-- the old one was SECRET -->
<?note SECRET?>
<sslContext keyStorePassword="SECRET" trustStorePassword="SECRET" keyStore="SECRET"/>
<authenticationUser username="app" password="SECRET" groups="users"/>
<networkConnector name="n" userName="u" password="SECRET" remotePassword="SECRET"
  uri="static:(amqp://me@corp.example:SECRET@host:5672)"/>
<networkConnector uri="static:(tcp://h:1?x=SECRET&amp;maximumConnections=7)?y=SECRET"/>
<kahaDB directory="/kept" inventedLater="SECRET"/>
<import resource="https://SECRET@git.example/a.xml"/>
<broken password="un"SECRET"/>
"""
IN_LOG = r"""
token: SECRET
auth.token: SECRET
api_key=SECRET
accessKey = SECRET
X-Api-Key: SECRET
Authorization: Basic SECRET
Proxy-Authorization: Bearer SECRET
sent with Bearer SECRET
Cookie: JSESSIONID=SECRET; a=b
{"client_secret": "SECRET"}
{"token":"SECRET"}
{'password': 'SECRET'}
{\"password\":\"SECRET\"}
{&quot;password&quot;:&quot;SECRET&quot;}
{"name": "password", "value": "SECRET"}
password => SECRET
password -> SECRET
props[password]=SECRET
PWD=SECRET;UID=sa
pw=SECRET
AWS_SECRET_ACCESS_KEY=SECRET
login failed with password SECRET
the password is SECRET
password [SECRET] was refused
setPassword("SECRET")
passcode:SECRET
amqp://me@corp.example:SECRET@host
tcp://app:SECRET@mq-c:61616
app:SECRET@db.example:5432
jdbc:oracle:thin:scott/SECRET@db:1521
jdbc:sqlserver://db;user=sa;anything=SECRET
https://h/x?unheardOf=SECRET&b=SECRET
https://hooks.example/services/SECRETSECRET
url=a%3Fpassword%3DSECRET
curl -u admin:SECRET http://h
sshpass -p SECRET ssh h
tool --api-key SECRET
CREATE USER a IDENTIFIED BY 'SECRET'
ENC(SECRET)
eyJhbGciOiJIUzI1NiJ9.SECRET.c2ln
ghp_SECRETSECRET
<password>SECRET</password>
JVM args: -Xmx1g -Dunheard.of=SECRET -Dactivemq.base=/kept -Dtwo=words SECRET -Xss1m
JVM args: -javaagent:/opt/a.jar=licence=SECRET -XX:OnError=notify SECRET
"""
IN_LINES = """
secret: |
  SECRET
  SECRET
db.password=first\\
SECRET
-----BEGIN RSA PRIVATE KEY-----
SECRET
-----END RSA PRIVATE KEY-----
"""


def test_no_planted_secret_is_in_a_bundle(amqtop, tmp_path):
    serials = itertools.count(100)

    def plant(text):
        return re.sub("SECRET(?!_)", lambda _: f"Hush{next(serials)}x7Q", text)

    with Lab(Options(openwire_options=plant("&amp;wireFormat.host=SECRET")), start=False) as lab:
        broker = lab.a.broker
        broker.start("active")
        stamp = broker.log.read_text()[:23]
        with broker.log.open("a") as log:
            # A broker's failure is quoted in events and in findings too.
            for line in IN_LOG.strip().splitlines():
                log.write(plant(f"{stamp} | WARN | Failed to register MBean {line} | a.B | main\n"))
            log.write(plant(IN_LINES))
        xml = broker.dir / "conf/activemq.xml"
        xml.write_text(xml.read_text().replace("</beans>", plant(IN_XML) + "</beans>"))
        config = lab.config(b={"start": plant("LICENCE=SECRET start-it SECRET")})
        assert "Hush" in amqtop.run("--config", config, "status").stdout
        path = tmp_path / "incident.amqtop"
        amqtop.run("--config", config, "bundle", "--output", path)

    assert next(serials) - 100 >= 75
    with closing(sqlite3.connect(path)) as db:
        unpacked = [zlib.decompress(body) for body, in db.execute(
            "SELECT body FROM records UNION ALL SELECT body FROM reviews")]
        texts = dict(db.execute("SELECT name, body FROM texts"))
        [(quoted,)] = db.execute("SELECT count(*) FROM events WHERE text LIKE '%MBean%***%'")
    everything = b"\n".join([path.read_bytes(), *unpacked])
    leaked = set(re.findall(rb"Hush\d*|\d*x7Q|%s" % PASSWORD.encode(), everything))
    assert not leaked, f"{len(leaked)} secrets are in the bundle"
    assert len(unpacked) >= 2 and quoted >= 30
    assert b"wireFormat.host=***" in unpacked[-1]

    for kept in ('brokerName="mq-a"', 'directory="/kept"', 'username="app"', 'limit="256 mb"',
                 "maximumConnections=7", "wireFormat.maxFrameSize=104857600", "@host:5672"):
        assert kept in texts["mq-a/activemq.xml"]
    for kept in ("-Xmx1g -Dunheard.of=*** -Dactivemq.base=/kept", "@mq-c:61616", "started"):
        assert kept in texts["mq-a/log"]
