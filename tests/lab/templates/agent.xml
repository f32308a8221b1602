<!-- Jolokia's JVM agent, which has a web server of its own. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd">
    <bean id="agent" class="org.jolokia.jvmagent.JolokiaServer" init-method="start" destroy-method="stop">
        <constructor-arg>
            <bean class="org.jolokia.jvmagent.JolokiaServerConfig">
                <constructor-arg>
                    <props>
                        <prop key="host">127.0.0.1</prop>
                        <prop key="port">@port</prop>
                        <prop key="agentContext">/api/jolokia</prop>
                        <prop key="user">@user</prop>
                        <prop key="password">@password</prop>
                        <prop key="agentId">@name</prop>
                        <prop key="discoveryEnabled">false</prop>
                        <prop key="policyLocation">file:${activemq.conf}/jolokia-access.xml</prop>
                    </props>
                </constructor-arg>
            </bean>
        </constructor-arg>
    </bean>
</beans>
