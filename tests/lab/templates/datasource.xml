    <bean id="database" class="org.apache.derby.jdbc.ClientDataSource">
        <property name="serverName" value="127.0.0.1"/>
        <property name="portNumber" value="@port"/>
        <property name="databaseName" value="memory:activemq"/>
        <property name="createDatabase" value="create"/>
    </bean>
