use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::{blob, enter, shell, with_podman};
use crate::support::project::*;
use crate::support::wire::{Daemon, Wire};

const WEB: &str = "code service start web --port 8080 -- httpd -f -v -p 8080";

fn serve(project: &Project) -> Value {
    enter(project);
    project.ok(&shell("echo '<h1>Hello</h1>' >index.html; printf 'api_%s=abc123' key >leak"));
    project.reply(WEB)["data"]["service"].take()
}

pub(super) fn approve(owner: &mut Wire, service: &Value) {
    let line = format!("code approval request network publish:{}", service["id"].as_str().unwrap());
    let request = owner.details(&line)["request"]["id"].take();
    owner.ok(&format!("code approve {}", request.as_str().unwrap()));
}

/// Gives the address.
fn publish(owner: &mut Wire, service: &Value) -> String {
    assert_has(&owner.not_ok("code service publish web"), "needs an approval");
    approve(owner, service);
    let url = owner.details("code service publish web")["services"][0]["url"].take();
    url.as_str().unwrap().strip_prefix("http://").unwrap().to_owned()
}

fn page(address: &str) -> std::io::Result<String> {
    let (mut stream, mut page) = (TcpStream::connect(address)?, String::new());
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
    stream.read_to_string(&mut page).map(|_| page)
}

#[test]
fn a_service_is_probed_logged_and_stopped_by_hibernation() {
    with_podman(|project, _| {
        serve(project);
        assert_has(&project.not_ok(WEB), "is running");
        assert_has(&project.ok("code service probe web"), "<h1>Hello</h1>");
        assert_eq!(
            project.reply("code service probe web /leak")["data"]["probe"]["body"],
            "api_key=[redacted]"
        );
        assert_has(&project.not_ok("code service probe web /absent"), "404");
        assert_has(&project.ok("code service logs web"), "response:404");
        assert_has(&project.not_ok("code service start brief -- ls absent"), "No such file");

        project.ok("code sandbox hibernate");
        project.ok("code sandbox resume");
        assert_has(&project.not_ok("code service probe web"), "no answer");
        project.ok("code service restart web");
        project.ok("code service probe web");
        project.ok("code service stop web");
        project.not_ok("code service probe web");
        let probes = project.reply("code service probes web")["data"]["probes"].take();
        let statuses: Value =
            probes.as_array().unwrap().iter().map(|probe| probe["status"].clone()).collect();
        assert_eq!(statuses, json!([200, 200, 404, null, 200, null]));
    });
}

#[test]
fn a_publication_takes_one_approval_and_ends_with_a_revoke_a_stop_a_crash_or_its_lease() {
    with_podman(|project, _| {
        let service = serve(project);
        let daemon = Daemon::folder(project, &[]);
        let mut owner = daemon.owner();
        for ending in ["code service revoke web", "code service restart web"] {
            let address = publish(&mut owner, &service);
            assert!(address.starts_with("127.0.0.1:"), "{address}");
            assert_has(&page(&address).unwrap(), "<h1>Hello</h1>");
            owner.ok(ending);
            assert!(page(&address).is_err(), "{ending}");
        }
        publish(&mut owner, &service);
        drop(daemon);

        project.set("MARINA_SANDBOX_PUBLICATION_TTL_MS", "500");
        let daemon = Daemon::folder(project, &[]);
        let mut owner = daemon.owner();
        let until_unpublished = |owner: &mut Wire| {
            wait_until("it is unpublished", || {
                owner.details("code service list")["services"][0]["url"].is_null()
            });
        };
        until_unpublished(&mut owner);
        let address = publish(&mut owner, &service);
        until_unpublished(&mut owner);
        assert!(page(&address).is_err());
    });
}

#[test]
fn a_screenshot_is_a_png_from_the_images_own_browser() {
    if !available(&["chromium", "--version"]) {
        return;
    }
    with_podman(|project, _| {
        serve(project);
        // Debian's launcher reads this folder, and the image has only this machine's `/usr`.
        project.ok(&shell(
            "mkdir -p /etc/chromium.d /etc/fonts; touch /etc/chromium.d/none /etc/debian_version
            echo '<fontconfig><dir>/usr/share/fonts</dir></fontconfig>' >/etc/fonts/fonts.conf",
        ));
        let reply = project.reply("code service screenshot web /");
        assert_eq!(reply["ok"], true, "{reply}");
        let picture = blob(project, &reply);
        assert_eq!((&picture[1..4], &picture[16..24]), (&b"PNG"[..], &[0, 0, 5, 0, 0, 0, 3, 32][..]));

        project.ok(&shell(r#"printf '#!/bin/sh\nfor word; do case $word in --screenshot=*) echo text >${word#*=};; esac; done' >/bin/chromium
            chmod +x /bin/chromium"#));
        assert_has(&project.not_ok("code service screenshot web /"), "no PNG");
    });
}
