"""Finding a broker, its store, its log and its start command, with and without a process."""

import shutil

import pytest

from lab import Lab

XML = """<beans xmlns="http://www.springframework.org/schema/beans">
  <broker xmlns="http://activemq.apache.org/schema/core" brokerName="b" dataDirectory="{data}">
    <persistenceAdapter><kahaDB directory="{store}"/></persistenceAdapter>
  </broker>
</beans>"""
STOCK_XML = XML.format(data="${activemq.data}", store="${activemq.data}/kahadb")


def whereabouts(status, index=0):
    return tuple(status.json["brokers"][index][key] for key in ("base", "store", "log", "start"))


def test_two_host_names_are_enough(amqtop):
    with Lab(base="/opt/activemq") as lab:
        result = amqtop.run("status", "mq-b", "mq-a", "-o", f"ssh_config={lab.ssh_config}",
                            "-o", "jolokia=none")
        assert result.returncode == 0, result.stdout
        assert "mq-a+mq-b" in result.stdout
        assert "mq-a is active, mq-b waits for the lock" in result.stdout

        lab.kill()
        status = amqtop.status(lab.config(base=None))
        assert (status.code, status.json["verdict"]) == (2, "no-active")
        assert status.roles == {"mq-a": "down", "mq-b": "down"}
        assert status.json["lock"]["owners"] == []
        assert whereabouts(status) == ("/opt/activemq", str(lab.store),
                                       "/opt/activemq/data/activemq.log",
                                       "/opt/activemq/bin/activemq start")
        assert [store["journal_files"] for store in status.json["stores"]] == [1]


@pytest.mark.long
def test_an_unusual_place_is_remembered_or_else_asked_for(amqtop):
    with Lab(isolated=True) as lab:
        config = lab.config(base=None)
        running = amqtop.status(config)
        assert running.json["verdict"] == "healthy"
        lab.kill()
        assert whereabouts(amqtop.status(config)) == whereabouts(running)

        shutil.rmtree(amqtop.state_home / "amqtop")
        status = amqtop.status(config)
        assert status.roles == {"mq-a": "down", "mq-b": "down"}
        assert whereabouts(status) == (None, None, None, None)
        assert status.json["stores"] is None
        assert any("set `base`" in line for line in status.json["brokers"][0]["evidence"])
        assert whereabouts(amqtop.status(lab.config())) == whereabouts(running)


INSTALLATIONS = {
    "unit": ({
        "/etc/systemd/system/mq.service":
            "[Service]\nEnvironmentFile=-/etc/default/broker\n"
            "ExecStart=/srv/apps/mq/current/bin/activemq console\n",
        "/etc/default/broker":
            '# ACTIVEMQ_DATA=/wrong\nACTIVEMQ_DATA="/srv/mq data"\n',
        "/srv/apps/mq/current/conf/activemq.xml": STOCK_XML,
        "/opt/apache-activemq-5.15.0/conf/activemq.xml": STOCK_XML,
    }, ("/srv/apps/mq/current", "/srv/mq data/kahadb", "/srv/mq data/activemq.log",
        "systemctl start mq.service")),
    "instance of a unit": ({
        "/etc/systemd/system/activemq-backup.service":
            "[Service]\nExecStart=/usr/bin/tar cf /tmp/backup.tar /srv/apps/east/data\n",
        "/etc/systemd/system/mq@.service":
            "[Service]\nExecStart=/srv/apps/%i/bin/activemq console\n",
        "/etc/systemd/system/mq@east.service.d/limits.conf": "[Service]\nLimitNOFILE=65536\n",
        "/srv/apps/east/conf/activemq.xml": STOCK_XML,
    }, ("/srv/apps/east", "/srv/apps/east/data/kahadb", "/srv/apps/east/data/activemq.log",
        "systemctl start mq@east.service")),
    "unit that runs a script": ({
        "/etc/systemd/system/broker.service": "[Service]\nExecStart=/bin/sh /srv/run.sh\n",
        "/srv/run.sh": "ulimit -n 65536\nexec /srv/apps/mq/bin/activemq console\n",
        "/srv/apps/mq/conf/activemq.xml": STOCK_XML,
    }, ("/srv/apps/mq", "/srv/apps/mq/data/kahadb", "/srv/apps/mq/data/activemq.log",
        "systemctl start broker.service")),
    "init script": ({
        "/etc/init.d/broker":
            "#!/bin/sh\nexport ACTIVEMQ_HOME=/srv/apps/x/mq\n"
            'ACTIVEMQ_OPTS="-Xmx1G -Dshared=/mnt/mq"\n$ACTIVEMQ_HOME/bin/activemq "$1"\n',
        "/srv/apps/x/mq/conf/activemq.xml": XML.format(data="/tmp", store="${shared}/kahadb"),
    }, ("/srv/apps/x/mq", "/mnt/mq/kahadb", "/srv/apps/x/mq/data/activemq.log",
        "/etc/init.d/broker start")),
    "Debian": ({
        "/etc/activemq/instances-enabled/main/activemq.xml":
            XML.format(data="${activemq.base}/data", store="${activemq.base}/data/kahadb"),
    }, ("/var/lib/activemq/main", "/var/lib/activemq/main/data/kahadb",
        "/var/lib/activemq/main/data/activemq.log", "/etc/init.d/activemq start")),
    "Karaf": ({
        "/opt/jboss-a-mq/etc/activemq.xml": XML.format(data="${data}", store="${data}/kahadb"),
        "/opt/jboss-a-mq/etc/io.fabric8.mq.fabric.server-broker.cfg":
            "broker-name = amq\r\ndata = ${karaf.data}/${broker-name}\r\n",
        "/opt/jboss-a-mq/bin/start": "#!/bin/sh\n",
        "/opt/jboss-a-mq/data/log/amq.log": "",
    }, ("/opt/jboss-a-mq", "/opt/jboss-a-mq/data/amq/kahadb", "/opt/jboss-a-mq/data/log/amq.log",
        "/opt/jboss-a-mq/bin/start")),
}


@pytest.mark.parametrize("kind", INSTALLATIONS)
def test_installation_of_a_broker_that_is_down(amqtop, kind):
    files, expected = INSTALLATIONS[kind]
    with Lab(isolated=True, start=False) as lab:
        for path, text in files.items():
            lab.a.place(path, text)
        status = amqtop.status(lab.config(base=None))
        assert status.roles["mq-a"] == "down"
        assert whereabouts(status) == expected


def test_a_choice_of_installations_names_base(amqtop):
    with Lab(isolated=True, start=False) as lab:
        for base in ("/opt/mq-one", "/opt/mq-two"):
            lab.a.place(f"{base}/conf/activemq.xml", STOCK_XML)
        lab.b.place("/opt/mq/conf/activemq.xml", "<beans>\n<broker>\n</beans>")
        status = amqtop.status(lab.config(base=None))
        a, b = ("\n".join(broker["evidence"]) for broker in status.json["brokers"])
        assert "set `base` to one of /opt/mq-one, /opt/mq-two" in a
        assert "/opt/mq/conf/activemq.xml: line 3: mismatched tag" in b
        chosen = amqtop.status(lab.config(base="/opt/mq-two/"))
        assert whereabouts(chosen)[1] == "/opt/mq-two/data/kahadb"
