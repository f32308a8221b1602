<!-- With no <allow>, every operation really is refused, browsing too. -->
<restrict>
    <http><method>post</method></http>
    <cors><strict-checking/></cors>
    <commands>
        <command>read</command><command>search</command><command>list</command><command>version</command>
    </commands>
</restrict>
