<!-- Debian ships no web console, so this serves Jolokia alone, at the stock path and behind a login. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd">
    <bean id="jettyPort" class="java.net.InetSocketAddress">
        <constructor-arg index="0" type="java.lang.String" value="127.0.0.1"/>
        <constructor-arg index="1" value="@port"/>
    </bean>

    <bean id="logins" class="org.eclipse.jetty.security.HashLoginService">
        <property name="name" value="ActiveMQRealm"/>
        <property name="config" value="${activemq.conf}/jetty-realm.properties"/>
    </bean>
    <bean id="adminsOnly" class="org.eclipse.jetty.util.security.Constraint">
        <constructor-arg index="0" value="BASIC"/>
        <constructor-arg index="1" value="admin"/>
        <property name="authenticate" value="true"/>
    </bean>
    <bean id="everyPath" class="org.eclipse.jetty.security.ConstraintMapping">
        <property name="constraint" ref="adminsOnly"/>
        <property name="pathSpec" value="/*"/>
    </bean>
    <bean id="security" class="org.eclipse.jetty.security.ConstraintSecurityHandler">
        <property name="authMethod" value="BASIC"/>
        <property name="realmName" value="ActiveMQRealm"/>
        <property name="loginService" ref="logins"/>
        <property name="constraintMappings" ref="everyPath"/>
    </bean>

    <bean id="jolokia" class="org.eclipse.jetty.servlet.ServletHolder">
        <property name="className" value="org.jolokia.http.AgentServlet"/>
        <property name="name" value="jolokia-agent"/>
        <property name="initOrder" value="0"/>
        <property name="initParameters">
            <props>
                <!-- A fixed id and no discovery keep the agent from probing the network. -->
                <prop key="agentId">@name</prop>
                <prop key="discoveryEnabled">false</prop>
                <prop key="allowDnsReverseLookup">false</prop>
                <prop key="allowErrorDetails">false</prop>
                <prop key="policyLocation">file:${activemq.conf}/jolokia-access.xml</prop>
            </props>
        </property>
    </bean>
    <bean id="jolokiaPath" class="org.eclipse.jetty.servlet.ServletMapping">
        <property name="pathSpec" value="/jolokia/*"/>
        <property name="servletName" value="jolokia-agent"/>
    </bean>
    <bean id="servlets" class="org.eclipse.jetty.servlet.ServletHandler">
        <property name="servlets" ref="jolokia"/>
        <property name="servletMappings" ref="jolokiaPath"/>
    </bean>
    <bean id="api" class="org.eclipse.jetty.servlet.ServletContextHandler">
        <property name="contextPath" value="/api"/>
        <property name="securityHandler" ref="security"/>
        <property name="servletHandler" ref="servlets"/>
    </bean>

    <bean id="Server" class="org.eclipse.jetty.server.Server" init-method="start" destroy-method="stop">
        <constructor-arg ref="jettyPort"/>
        <property name="handler" ref="api"/>
    </bean>
</beans>
