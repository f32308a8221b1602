<restrict>
    <cors>
        <strict-checking/>
    </cors>
</restrict>
