<!-- The jars of each newer ActiveMQ that the lab can run: one profile each, read by fetch.sh.
     Spring, Jetty and log4j are of the series that the release's distribution ships. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
    <modelVersion>4.0.0</modelVersion>
    <groupId>amqtop</groupId>
    <artifactId>lab</artifactId>
    <version>1</version>
    <packaging>pom</packaging>

    <profiles>
        <profile>
            <id>6.3</id>
            <properties>
                <broker>6.3.3</broker>
                <extras>6.3.3</extras>
                <!-- The newest that resolves. It gives only the principals of a broker's login. -->
                <jaas>6.3.1</jaas>
                <spring>7.0.9</spring>
                <jetty>12.1.12</jetty>
                <jolokia>2.6.0</jolokia>
            </properties>
            <dependencies>
                <dependency><groupId>org.eclipse.jetty.ee10</groupId><artifactId>jetty-ee10-servlet</artifactId><version>${jetty}</version></dependency>
                <dependency><groupId>org.jolokia</groupId><artifactId>jolokia-service-jmx</artifactId><version>${jolokia}</version></dependency>
                <dependency><groupId>org.jolokia</groupId><artifactId>jolokia-service-serializer</artifactId><version>${jolokia}</version></dependency>
                <dependency>
                    <groupId>org.jolokia</groupId><artifactId>jolokia-agent-jvm</artifactId><version>${jolokia}</version>
                    <!-- The distribution has no other services, and one of them would multicast. -->
                    <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
                </dependency>
            </dependencies>
        </profile>
        <profile>
            <id>5.19</id>
            <properties>
                <broker>5.19.1</broker>
                <!-- STOMP, which carries the lab's load, and the JDBC store do not resolve at 5.19. -->
                <extras>5.18.6</extras>
                <jaas>5.19.1</jaas>
                <spring>5.3.39</spring>
                <jetty>9.4.58.v20250814</jetty>
            </properties>
            <dependencies>
                <dependency><groupId>org.eclipse.jetty</groupId><artifactId>jetty-servlet</artifactId><version>${jetty}</version></dependency>
                <dependency><groupId>org.jolokia</groupId><artifactId>jolokia-core</artifactId><version>1.7.1</version></dependency>
            </dependencies>
        </profile>
    </profiles>

    <dependencies>
        <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-broker</artifactId><version>${broker}</version></dependency>
        <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-kahadb-store</artifactId><version>${broker}</version></dependency>
        <dependency>
            <groupId>org.apache.activemq</groupId><artifactId>activemq-spring</artifactId><version>${broker}</version>
            <exclusions>
                <exclusion><groupId>org.apache.activemq</groupId><artifactId>activemq-pool</artifactId></exclusion>
                <exclusion><groupId>commons-logging</groupId><artifactId>commons-logging</artifactId></exclusion>
            </exclusions>
        </dependency>
        <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-jaas</artifactId><version>${jaas}</version></dependency>
        <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-stomp</artifactId><version>${extras}</version></dependency>
        <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-jdbc-store</artifactId><version>${extras}</version></dependency>
        <dependency><groupId>org.springframework</groupId><artifactId>spring-context</artifactId><version>${spring}</version></dependency>
        <dependency><groupId>org.apache.logging.log4j</groupId><artifactId>log4j-slf4j2-impl</artifactId><version>2.26.1</version></dependency>
    </dependencies>

    <build>
        <plugins>
            <plugin><artifactId>maven-dependency-plugin</artifactId><version>2.8</version></plugin>
        </plugins>
    </build>
</project>
