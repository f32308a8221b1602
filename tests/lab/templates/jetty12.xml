<!-- Jolokia as 6.3 serves it: behind a login, and a limit of 100 requests a second. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd">
    <bean id="jettyPort" class="java.net.InetSocketAddress">
        <constructor-arg index="0" type="java.lang.String" value="127.0.0.1"/>
        <constructor-arg index="1" value="@port"/>
    </bean>

    <bean id="resources" class="org.eclipse.jetty.util.resource.PathResourceFactory"/>
    <bean id="logins" class="org.eclipse.jetty.security.HashLoginService">
        <property name="name" value="ActiveMQRealm"/>
        <property name="config">
            <bean factory-bean="resources" factory-method="newResource">
                <constructor-arg type="java.lang.String" value="${activemq.conf}/jetty-realm.properties"/>
            </bean>
        </property>
    </bean>
    <bean id="everyPath" class="org.eclipse.jetty.ee10.servlet.security.ConstraintMapping">
        <property name="constraint">
            <bean class="org.eclipse.jetty.security.Constraint" factory-method="from">
                <constructor-arg value="admin"/>
            </bean>
        </property>
        <property name="pathSpec" value="/*"/>
    </bean>
    <bean id="security" class="org.eclipse.jetty.ee10.servlet.security.ConstraintSecurityHandler">
        <property name="authenticationType" value="BASIC"/>
        <property name="realmName" value="ActiveMQRealm"/>
        <property name="loginService" ref="logins"/>
        <property name="constraintMappings" ref="everyPath"/>
    </bean>

    <bean id="jolokia" class="org.eclipse.jetty.ee10.servlet.ServletHolder">
        <property name="className" value="org.jolokia.server.core.http.AgentServlet"/>
        <property name="name" value="jolokia-agent"/>
        <property name="initOrder" value="0"/>
        <property name="initParameters">
            <props>
                <prop key="agentId">@name</prop>
                <prop key="allowErrorDetails">false</prop>
                <prop key="policyLocation">file:${activemq.conf}/jolokia-access.xml</prop>
            </props>
        </property>
    </bean>
    <bean id="jolokiaPath" class="org.eclipse.jetty.ee10.servlet.ServletMapping">
        <property name="pathSpec" value="/jolokia/*"/>
        <property name="servletName" value="jolokia-agent"/>
    </bean>
    <bean id="servlets" class="org.eclipse.jetty.ee10.servlet.ServletHandler">
        <property name="servlets" ref="jolokia"/>
        <property name="servletMappings" ref="jolokiaPath"/>
    </bean>
    <bean id="api" class="org.eclipse.jetty.ee10.servlet.ServletContextHandler">
        <property name="contextPath" value="/api"/>
        <property name="securityHandler" ref="security"/>
        <property name="servletHandler" ref="servlets"/>
    </bean>

    <bean id="rateLimit" class="org.eclipse.jetty.server.handler.DoSHandler">
        <constructor-arg>
            <bean class="org.eclipse.jetty.server.handler.DoSHandler$LeakingBucketTrackerFactory">
                <constructor-arg value="100"/>
            </bean>
        </constructor-arg>
        <property name="handler" ref="api"/>
    </bean>
    <bean id="Server" class="org.eclipse.jetty.server.Server" init-method="start" destroy-method="stop">
        <constructor-arg ref="jettyPort"/>
        <property name="handler" ref="rateLimit"/>
    </bean>
</beans>
