//! The allowlist and the credentials, with the real curl in the job.

use serde_json::json;

use super::upstream::{Upstream, certify};
use super::*;

pub(super) const SECRET: &str = "sk-made-up-0123456789abcdef";

pub(super) fn allowing(hosts: &str) -> String {
    format!(
        "capabilities:\n  - {{type: com.docker.sandbox/network-policy@1, config: {{runtime: {{{hosts}}}}}}}\n"
    )
}

pub(super) fn credential(variable: &str, inject: &str) -> String {
    let key = format!("{{name: {variable}, proxyManaged: true, inject: [{inject}]}}");
    format!(
        "  - {{type: com.docker.sandbox/credential@1, config: {{service: acme, phase: runtime, apiKey: {key}}}}}\n"
    )
}

fn bench() -> Option<Bench> {
    Bench::new().filter(|_| available(&["curl", "--version"]))
}

#[test]
fn an_image_without_a_descriptor_has_no_network() {
    let Some(bench) = bench() else { return };
    let server = Upstream::echoing(None);
    let script = format!("ls /sys/class/net; env | grep -i proxy; curl -s http://127.0.0.1:{}", server.port);
    assert_eq!((bench.sh("box", &script).parts(), server.heard()), ((7, "lo\n", ""), vec![]));
}

#[test]
fn an_allowed_host_is_reached_and_any_other_is_blocked() {
    let Some(mut bench) = bench() else { return };
    let tls = certify(&mut bench.project);
    let servers = [None, Some(&tls), None].map(Upstream::echoing);
    let [plain, secure, other] = servers.each_ref().map(|server| server.port);
    bench.project.write("roots.pem", fs::read(&bench.project.env["SSL_CERT_FILE"]).unwrap());
    let installed =
        bench.install("net", &allowing(&format!("allow: ['localhost:{plain}', 'localhost:{secure}']")));
    assert_has(&installed, &format!("May reach localhost:{plain}, localhost:{secure}."));
    // The server's own certificate arrives, so that tunnel was not opened.
    let script = format!(
        "curl -s -d x http://localhost:{plain}/a?b | head -1; curl -s --cacert roots.pem https://localhost:{secure}/c | head -1
         curl -s -w '%{{http_code}}\\n' http://localhost:{other}; curl -s -w '%{{http_connect}}\\n' https://localhost:{other}
         curl -s --noproxy '*' http://localhost:{other}; echo $?; box curl -s http://localhost:{plain}; echo $?"
    );
    let printed = format!(
        "POST /a?b HTTP/1.1\r\nGET /c HTTP/1.1\r\nThe Kit's network policy does not allow localhost:{other}.\n403\n403\n7\n7\n"
    );
    let notice = format!("marina: The Kit's network policy blocked localhost:{other}.\n");
    assert_eq!(bench.sh("net", &script).parts(), (0, &*printed, &*notice));
    assert_eq!(servers.map(|server| server.heard().len()), [1, 1, 0]);
    assert_eq!(bench.records("JobEnded")[1]["data"]["blocked"], json!([format!("localhost:{other}")]));
}

#[test]
fn a_wildcard_does_not_open_this_machine() {
    let Some(bench) = bench() else { return };
    let server = Upstream::echoing(None);
    bench.install("open", &allowing("allow: ['*']"));
    let script = format!(
        "for host in localhost 127.0.0.1; do curl -s --noproxy '' -o /dev/null -w '%{{http_code}} ' http://$host:{}; done",
        server.port
    );
    assert_eq!((bench.sh("open", &script).stdout.as_str(), server.heard()), ("403 403 ", vec![]));
}

#[test]
fn the_server_gets_the_credential_and_the_container_never_sees_it() {
    let Some(mut bench) = bench() else { return };
    let tls = certify(&mut bench.project);
    let [api, git, other] = [(); 3].map(|()| Upstream::echoing(Some(&tls)));
    let inject = format!(
        "{{domain: 'localhost:{}', header: Authorization, format: 'Bearer %s'}}, \
         {{domain: 'localhost:{}', scheme: basic, username: u}}",
        api.port, git.port
    );
    let installed =
        bench.install("agent", &(allowing("allow: [localhost]") + &credential("ACME_KEY", &inject)));
    assert_has(&installed, &format!("The secret `acme` goes to localhost:{}", api.port));
    assert_refused(bench.sh("agent", "true"), 125, "marina secret set acme");
    assert_eq!(bench.project.piped(&["secret", "set", "acme"], &format!("\u{feff}{SECRET}\r\n")).code, 0);
    bench.project.set("ACME_KEY", SECRET);

    let script = format!(
        r#"for port in {} {} {}; do curl -sS -H "Authorization: Bearer $ACME_KEY" -H 'Host: elsewhere' https://localhost:$port; done
           env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /run/marina/*.* /run/marina/bin/* 2>/dev/null; true"#,
        api.port, git.port, other.port
    );
    let seen = bench.sh("agent", &script);
    assert_eq!((seen.code, seen.stderr.as_str()), (0, ""));
    assert_has(&api.heard()[0], &format!("authorization: Bearer {SECRET}\r\n"));
    assert_has(&api.heard()[0], &format!("host: localhost:{}\r\n", api.port));
    let basic = "dTpzay1tYWRlLXVwLTAxMjM0NTY3ODlhYmNkZWY=";
    assert_has(&git.heard()[0], &format!("authorization: Basic {basic}\r\n"));
    assert_has(&other.heard()[0], "Authorization: Bearer proxy-managed\r\n");
    assert_has(&seen.stdout, "ACME_KEY=proxy-managed\n");
    assert_has(&seen.stdout, &format!("authorization: Bearer {}\r\n", "*".repeat(SECRET.len())));
    assert!(![SECRET, basic].iter().any(|secret| seen.stdout.contains(secret)), "{}", seen.stdout);

    assert_eq!(bench.project.marina(&["kit", "run", "box", "--", "true", SECRET]).code, 0);
    assert_eq!(bench.records("JobIntended")[1]["data"]["arguments"], "true '[secret]'");
    let holds_it = |file: &PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(SECRET);
    let holders: Vec<_> = files_under(&marina_home(&bench.project)).into_iter().filter(holds_it).collect();
    assert_eq!(holders, [marina_home(&bench.project).join("secrets.json")]);
}

#[test]
fn a_credential_goes_neither_over_plain_http_nor_to_an_unverified_server() {
    let Some(mut bench) = bench() else { return };
    let (stranger, plain) = (Upstream::echoing(Some(&certify(&mut bench.project))), Upstream::echoing(None));
    bench.project.env.remove("SSL_CERT_FILE");
    bench.install(
        "agent",
        &(allowing("allow: [localhost]") + &credential("K", "{domain: localhost, header: x-key}")),
    );
    bench.project.piped(&["secret", "set", "acme"], SECRET);
    let script =
        format!("curl -s https://localhost:{}; curl -s http://localhost:{}", stranger.port, plain.port);
    assert_has(&bench.sh("agent", &script).stdout, "cannot reach that host: invalid peer certificate");
    assert_eq!((stranger.heard(), plain.heard()[0].contains("x-key")), (vec![], false));
}

#[test]
fn an_upgraded_connection_carries_the_credential_too() {
    let Some(mut bench) = bench() else { return };
    let switched = "HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: lines\r\n\r\nhello\n";
    let server = Upstream::start(Some(&certify(&mut bench.project)), |_| switched.into());
    bench.install(
        "agent",
        &(allowing("allow: [localhost]") + &credential("K", "{domain: localhost, header: x-key}")),
    );
    bench.project.piped(&["secret", "set", "acme"], SECRET);
    let script =
        format!("curl -s -H 'Connection: upgrade' -H 'Upgrade: lines' https://localhost:{}", server.port);
    assert_eq!(bench.sh("agent", &script).stdout, "hello\n");
    assert_has(&server.heard()[0], &format!("x-key: {SECRET}\r\n"));
}

#[test]
fn an_answer_may_end_by_closing_unless_it_promised_more() {
    let Some(mut bench) = bench() else { return };
    let server = Upstream::start(Some(&certify(&mut bench.project)), |request| {
        let framing =
            if request.starts_with("GET /cut") { "transfer-encoding: chunked\r\n\r\n9" } else { "" };
        format!("HTTP/1.1 200 OK\r\n{framing}\r\nall\n").into()
    });
    bench.install(
        "agent",
        &(allowing("allow: [localhost]") + &credential("K", "{domain: localhost, header: x-key}")),
    );
    bench.project.piped(&["secret", "set", "acme"], SECRET);
    let script = format!(
        "curl -s https://localhost:{0} && ! curl -s -o /dev/null https://localhost:{0}/cut",
        server.port
    );
    assert_eq!((bench.sh("agent", &script).parts(), server.heard().len()), ((0, "all\n", ""), 2));
}
