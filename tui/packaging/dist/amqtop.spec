# Packages the archive of `make dist`, so that one RPM suits RHEL 8 and everything after it.
# `make rpm` builds it, and defines amqtop_version.

# The binary is already stripped, and has no sources here.
%global debug_package %{nil}
%global _build_id_links none
%global __os_install_post %{nil}

Name:           amqtop
Version:        %{amqtop_version}
Release:        1
Summary:        Terminal console for ActiveMQ Classic shared-storage pairs
# The licences of the libraries that are linked in are in the package's directory `licences`.
License:        LicenseRef-amqtop
Source0:        amqtop-%{version}-linux-x86_64.tar.gz
ExclusiveArch:  x86_64
Requires:       /usr/bin/ssh
Recommends:     ca-certificates

%description
Shows which broker has the store lock, each broker's role and the backlogs,
and carries out risky fixes with a plan, safety checks and a backup.

%prep
%setup -q -n amqtop-%{version}-linux-x86_64

%install
mkdir -p "%{buildroot}/usr"
cp -R bin lib share "%{buildroot}/usr"
gzip -9n "%{buildroot}/usr/share/man/man1/amqtop.1"

%files
%defattr(644,root,root,755)
%attr(755,root,root) /usr/bin/amqtop
/usr/lib/systemd/system/amqtop-watch@.service
/usr/share/bash-completion/completions/amqtop
/usr/share/zsh/site-functions/_amqtop
%doc /usr/share/man/man1/amqtop.1.gz
%dir /usr/share/doc/amqtop
%doc /usr/share/doc/amqtop/README.md
%doc /usr/share/doc/amqtop/docs
%doc /usr/share/doc/amqtop/themes
%license /usr/share/doc/amqtop/licences
