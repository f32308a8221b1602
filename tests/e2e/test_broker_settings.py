"""Settings of the broker, of Jolokia and of sshd that an action has to know before it starts."""

import re
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from lab import Lab, Options, wait_until
from lab.amqtop import ROOT
from lab.java import jar
from lab.jms import Jms
from lab.release import RELEASE

XSD = "{http://www.w3.org/2001/XMLSchema}"
DENIALS = """\
<restrict><cors><strict-checking/></cors>
<commands>
  <command>read</command><command>exec</command><command>search</command><command>version</command>
</commands><deny>
  <mbean><name>org.apache.activemq:destinationName=denied,*</name>
    <operation>purge</operation></mbean>
</deny></restrict>"""
# The stock place of the scheduler's store is each host's own data directory.
LOCAL_SCHEDULER = Options(scheduler=True, broker_attributes={"schedulerDirectory": None})


def findings(amqtop, config, check):
    return [each for each in amqtop.review(config).json["findings"] if each["id"] == check]


@pytest.mark.compat
def test_every_property_in_the_schema_is_classed():
    spring = (next(RELEASE.fetched.glob("lib/activemq-spring-*.jar")) if RELEASE.fetched
              else jar("activemq-spring"))
    with zipfile.ZipFile(spring) as archive:
        schema = ElementTree.fromstring(archive.read("activemq.xsd"))
    source = (ROOT / "probes/host/xml/broker_attributes.c").read_text()
    shared = source.partition("typedef")[0] + source.partition("SPRING_ATTRIBUTES[]")[2]
    for name in ("broker", "kahaDB", "mKahaDB", "filteredKahaDB"):
        row = source.partition(f'{{"{name}",')[2].partition("},")[0]
        classed = " ".join(re.findall(r'"([\w -]+ )"', row + shared)).split()
        element = schema.find(f"{XSD}element[@name='{name}']")
        properties = {each.get("name") for each in element.iter() if each is not element} - {None}
        assert len(properties) > 3 and properties - set(classed) == set(), name


class TestALocalScheduler:
    @pytest.fixture(scope="class")
    def lab(self):
        with Lab(LOCAL_SCHEDULER, start=False) as lab:
            for host in lab.hosts:
                (host.broker.dir / "conf/jolokia-access.xml").write_text(DENIALS)
            lab.start()
            yield lab

    def test_pending_jobs_keep_the_broker_from_being_failed_over(self, amqtop, lab):
        config = lab.config(allow="all")
        finding, = findings(amqtop, config, "scheduler-not-shared")
        assert f"{lab.a.broker.base}/data/mq-a/scheduler" in "\n".join(finding["evidence"])
        assert amqtop.act(config, "failover", "--dry-run").code == 0

        lab.a.broker.load.send("later", 50, headers={"AMQ_SCHEDULED_DELAY": "3600000"})
        refused = amqtop.act(config, "failover", "--confirm", "lab")
        assert (refused.code, refused.json["guard"]) == (2, "scheduled-jobs"), refused
        assert "which mq-b does not share" in refused.json["error"]
        assert lab.active is lab.a
        assert "has scheduled jobs" in amqtop.act(config, "stop", "mq-a", "--dry-run").said("plan")

    @pytest.mark.compat
    def test_a_denial_by_the_plain_name_holds(self, amqtop, lab):
        config = lab.config(allow="purge, no-backup")
        for queue in ("denied", "allowed"):
            lab.a.broker.load.send(queue, 3)
        denied = amqtop.act(config, "purge", "denied", "--no-backup", "--confirm", "denied")
        assert denied.code == 2 and "policy denies purge" in denied.json["error"], denied
        allowed = amqtop.act(config, "purge", "allowed", "--no-backup", "--confirm", "allowed")
        assert allowed.code == 0, allowed
        depths = lab.a.broker.jolokia.depths()
        assert (depths["denied"], depths["allowed"]) == (3, 0)

    def test_a_procedure_proves_its_ssh_sessions_before_it_stops_anything(self, amqtop, lab):
        pids = [host.broker.pid for host in lab.hosts]
        with lab.b.sshd.configured("MaxSessions 8"):
            refused = amqtop.act(lab.config(allow="all"), "repair", "--override", "undamaged",
                                 "--confirm", "lab")
        assert (refused.code, refused.json["guard"]) == (2, "sessions"), refused
        assert "mq-b" in refused.json["error"] and "MaxSessions to 10" in refused.json["error"]
        assert [host.broker.pid for host in lab.hosts] == pids


@pytest.mark.long
@pytest.mark.parametrize("command", [("repair", "--override", "undamaged"), ("rebuild-index",),
                                     ("failover",)], ids=lambda command: command[0])
def test_a_procedure_needs_no_more_sessions_than_it_proves(amqtop, command):
    with Lab(Options(filters=["queue Q.>", "everything else"])) as lab:
        for queue in ("Q.1", "orders"):
            lab.a.broker.load.send(queue, 20)
        with lab.a.sshd.configured("MaxSessions 9"), lab.b.sshd.configured("MaxSessions 9"):
            done = amqtop.act(lab.config(allow="all"), *command, "--confirm", "lab")
        assert done.code == 0, done


@pytest.mark.long
def test_jobs_in_a_shared_store_outlive_a_failover(amqtop):
    with Lab(Options(scheduler=True)) as lab:
        config = lab.config(allow="all")
        assert not findings(amqtop, config, "scheduler-not-shared")
        lab.a.broker.load.send("later", 50, headers={"AMQ_SCHEDULED_DELAY": "20000"})
        done = amqtop.act(config, "failover", "--confirm", "lab")
        assert done.code == 0, done
        wait_until(lambda: lab.b.broker.jolokia.depths().get("later") == 50, timeout=60)


@pytest.mark.long
def test_a_start_that_would_end_prepared_transactions_is_refused(amqtop):
    with Lab(Options(kahadb_attributes={"purgeRecoveredXATransactionStrategy": "ROLLBACK"})) as lab:
        config = lab.config(allow="all")
        assert len(findings(amqtop, config, "prepared-xa-purged")) == 2
        plan = amqtop.act(config, "failover", "--dry-run")
        assert plan.code == 0 and "Strategy is ROLLBACK" in plan.said("plan"), plan
        Jms(lab.a.broker).prepare("orders")
        for command in (["failover"], ["rebuild-index"], ["repair", "--override", "undamaged"]):
            refused = amqtop.act(config, *command, "--confirm", "lab")
            assert (refused.code, refused.json["guard"]) == (2, "prepared-xa"), refused
        assert "ROLLBACK" in amqtop.act(config, "stop", "mq-a", "--dry-run").said("plan")


@pytest.mark.long
def test_an_imported_plugin_that_is_not_known_refuses_a_procedure(amqtop):
    options = Options(broker_xml='<plugins><ref xmlns="http://www.springframework.org/schema/beans"'
                                 ' bean="own"/></plugins>')
    with Lab(options, start=False) as lab:
        for host in lab.hosts:
            xml = host.broker.dir / "conf/activemq.xml"
            xml.write_text(xml.read_text().replace(
                "<broker ", '<import resource="plugins.xml"/><broker '))
            xml.with_name("plugins.xml").write_text(
                xml.read_text().partition("<bean ")[0]
                + '<bean id="own" class="org.apache.activemq.broker.util.'
                  'DestinationPathSeparatorBroker"/></beans>')
        lab.start()
        config = lab.config(allow="all")
        refused = amqtop.act(config, "failover", "--confirm", "lab")
        assert (refused.code, refused.json["guard"]) == (2, "unknown-setting"), refused
        assert "DestinationPathSeparatorBroker" in refused.json["error"]
        overridden = amqtop.act(config, "failover", "--dry-run", "--override", "unknown-setting")
        assert overridden.code == 0, overridden


@pytest.mark.long
def test_an_index_on_each_hosts_own_disk_is_a_finding(amqtop):
    local = Options(kahadb_attributes={"indexDirectory": "${activemq.data}/index"})
    with Lab(local) as lab:
        finding, = findings(amqtop, lab.config(), "index-not-shared")
        assert finding["severity"] == "critical"
        lab.stop()
        for host in lab.hosts:
            host.broker.configure(
                replace(local, kahadb_attributes={"indexDirectory": str(lab.store / "index")}))
        lab.start()
        check, = (each for each in amqtop.review(lab.config()).json["checks"]
                  if each["id"] == "index-not-shared")
        assert check["outcome"] == "passed"
