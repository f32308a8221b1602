<features name="lab" xmlns="http://karaf.apache.org/xmlns/features/v1.4.0">
    <feature name="activemq-broker">
        <feature>aries-blueprint</feature>
@bundles
    </feature>
</features>
