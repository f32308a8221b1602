<!-- Apache Karaf, Jolokia's agent, and the bundles that a broker needs there; read by fetch.sh. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
    <modelVersion>4.0.0</modelVersion>
    <groupId>amqtop</groupId>
    <artifactId>karaf</artifactId>
    <version>1</version>
    <packaging>pom</packaging>

    <properties>
        <spring>5.3.39_1</spring>
    </properties>

    <build>
        <plugins>
            <plugin>
                <artifactId>maven-dependency-plugin</artifactId>
                <version>2.8</version>
                <configuration><artifactItems>
                    <artifactItem><groupId>org.apache.karaf</groupId><artifactId>apache-karaf</artifactId><version>4.4.8</version><type>tar.gz</type></artifactItem>
                    <artifactItem><groupId>org.jolokia</groupId><artifactId>jolokia-jvm</artifactId><version>1.7.2</version></artifactItem>
                    <artifactItem><groupId>org.apache.activemq</groupId><artifactId>activemq-osgi</artifactId><version>5.19.1</version></artifactItem>
                    <artifactItem><groupId>org.apache.servicemix.bundles</groupId><artifactId>org.apache.servicemix.bundles.spring-core</artifactId><version>${spring}</version></artifactItem>
                    <artifactItem><groupId>org.apache.servicemix.bundles</groupId><artifactId>org.apache.servicemix.bundles.spring-expression</artifactId><version>${spring}</version></artifactItem>
                    <artifactItem><groupId>org.apache.servicemix.bundles</groupId><artifactId>org.apache.servicemix.bundles.spring-beans</artifactId><version>${spring}</version></artifactItem>
                    <artifactItem><groupId>org.apache.servicemix.bundles</groupId><artifactId>org.apache.servicemix.bundles.spring-aop</artifactId><version>${spring}</version></artifactItem>
                    <artifactItem><groupId>org.apache.servicemix.bundles</groupId><artifactId>org.apache.servicemix.bundles.spring-context</artifactId><version>${spring}</version></artifactItem>
                    <artifactItem><groupId>org.apache.geronimo.specs</groupId><artifactId>geronimo-jms_2.0_spec</artifactId><version>1.0-alpha-2</version></artifactItem>
                    <artifactItem><groupId>org.apache.geronimo.specs</groupId><artifactId>geronimo-jta_1.1_spec</artifactId><version>1.1.1</version></artifactItem>
                    <artifactItem><groupId>org.apache.geronimo.specs</groupId><artifactId>geronimo-annotation_1.3_spec</artifactId><version>1.0</version></artifactItem>
                    <artifactItem><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-core</artifactId><version>2.20.0</version></artifactItem>
                    <artifactItem><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-databind</artifactId><version>2.20.0</version></artifactItem>
                    <artifactItem><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-annotations</artifactId><version>2.20</version></artifactItem>
                </artifactItems></configuration>
            </plugin>
        </plugins>
    </build>
</project>
