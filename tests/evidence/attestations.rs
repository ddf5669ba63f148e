//! `marina attest`: what is signed, and what a verifier accepts.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;

const CANDIDATE: [&str; 2] = ["--verification", "candidate"];
/// Beside the project, where they change no tree.
const ENVELOPE: &str = "../envelope.json";
const KEY: &str = "../key.pem";

/// Returns the id of the attempt.
fn attempt(steps: Vec<Step>, flags: &[&str]) -> (Project, String) {
    let mut project = Project::discount();
    let _model = project.script(steps);
    let id = project.task(flags)["runId"].as_str().unwrap().to_owned();
    (project, id)
}

/// Saves the envelope and the key, commits the work, and returns the statement and any warning.
fn attest(project: &Project, id: &str) -> (Value, String) {
    let created = project.marina(&["attest", "create", id]);
    assert_eq!(created.code, 0, "{created:?}");
    project.write(ENVELOPE, &created.stdout);
    project.write(KEY, project.marina(&["attest", "key"]).stdout);
    project.commit();
    let payload = STANDARD.decode(created.json()["payload"].as_str().unwrap()).unwrap();
    (serde_json::from_slice(&payload).unwrap(), created.stderr)
}

fn check(project: &Project, commit: &str) -> Exited {
    project.marina(&["attest", "verify", ENVELOPE, "--key", KEY, "--commit", commit])
}

#[track_caller]
fn assert_refused(exited: Exited, why: &str) {
    assert_eq!((exited.code, exited.stdout.as_str()), (1, ""), "{exited:?}");
    assert_has(&exited.stderr, why);
}

#[test]
fn an_attestation_holds_for_one_tree_and_one_key_and_needs_no_journal() {
    let (project, id) = attempt(vec![fix(), summary()], &CANDIDATE);
    let (statement, warning) = attest(&project, &id);
    let (tree, predicate) = (project.git(&["rev-parse", "HEAD^{tree}"]), &statement["predicate"]);
    assert_eq!(
        fields(&statement, &["_type", "predicateType", "subject"]),
        json!([
            "https://in-toto.io/Statement/v1",
            "https://in-toto.io/attestation/test-result/v0.1",
            [{"name": "candidate", "digest": {"gitTree": tree}}],
        ])
    );
    assert_eq!(
        (fields(predicate, &["result", "failedTests"]), warning.as_str()),
        (json!(["PASSED", []]), "")
    );
    assert_eq!(predicate["passedTests"].as_array().unwrap().len(), TESTS.matches("#[test]").count());
    assert_has(predicate["configuration"][0]["name"].as_str().unwrap(), "cargo test");
    assert_eq!(predicate["marina"]["proof"]["existingTests"], "untouched");
    let log = project.marina(&["journal", "log", "--json"]).stdout;
    let last: Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
    assert_eq!(predicate["marina"]["journal"], json!({"seq": last["seq"], "hash": last["hash"]}));

    fs::remove_dir_all(project.home().join(".marina")).unwrap();
    for file in [ENVELOPE, KEY] {
        project.write(file, format!("\u{feff}{}", project.read(file).replace('\n', "\r\n")));
    }
    let verified = check(&project, "HEAD");
    assert_eq!(verified.code, 0, "{verified:?}");
    assert_has(&verified.stdout, &format!("Verified: `HEAD` has the tree {tree}"));
    assert!(!project.home().join(".marina").exists());
    assert_refused(check(&project, "HEAD~"), &format!("but the checks ran on {tree}"));
    for revision in ["nowhere", "^HEAD", "HEAD~..HEAD", &tree] {
        assert_refused(check(&project, revision), "names no commit");
    }

    project.write(KEY, project.marina(&["attest", "key"]).stdout);
    assert_refused(check(&project, "HEAD"), "signed with another key");
}

#[test]
fn a_failure_is_signed_as_one_and_cannot_be_edited_into_a_pass() {
    let (project, id) = attempt(vec![write("notes.txt", "no fix"), summary()], &CANDIDATE);
    let (mut statement, warning) = attest(&project, &id);
    assert_eq!(statement["predicate"]["result"], "FAILED");
    assert_eq!(statement["predicate"]["failedTests"].as_array().unwrap().len(), 1);
    assert_has(&warning, "The attested result is FAILED");
    assert_refused(check(&project, "HEAD"), "The attested result is FAILED, not PASSED: `cargo test");

    let mut envelope: Value = serde_json::from_str(&project.read(ENVELOPE)).unwrap();
    statement["predicate"]["result"] = json!("PASSED");
    envelope["payload"] = json!(STANDARD.encode(statement.to_string()));
    project.write(ENVELOPE, envelope.to_string());
    assert_refused(check(&project, "HEAD"), "The signature does not hold");
    envelope["signatures"] = json!([]);
    project.write(ENVELOPE, envelope.to_string());
    assert_refused(check(&project, "HEAD"), "The signature does not hold");
}

#[test]
fn weakened_tests_never_pass_even_where_the_owner_allowed_them() {
    let gut =
        || vec![read("tests/discount.rs"), write("tests/discount.rs", "#[test]\nfn fine() {}\n"), summary()];
    for allowance in [&[][..], &["--allow-test-changes"]] {
        let (project, id) = attempt(gut(), &[&CANDIDATE, allowance].concat());
        let predicate = attest(&project, &id).0["predicate"].take();
        assert_eq!(predicate["marina"]["proof"]["existingTests"], "weakened");
        assert_refused(check(&project, "HEAD"), "FAILED, not PASSED: tests were weakened");
    }
}

#[test]
fn a_task_with_no_contract_is_proved_too() {
    let mut project = Project::discount();
    let candidate = Step::call(json!({"action": "verify", "verificationMode": "candidate"}));
    let _model = project.script(vec![fix(), candidate, summary()]);
    project.ok(&format!("code do {TASK}"));
    let status = project.reply("code status");
    attest(&project, status["data"]["attempt"]["id"].as_str().unwrap());
    assert_eq!(check(&project, "HEAD").code, 0);
}

#[test]
fn failures_that_the_owner_allowed_are_only_warned() {
    let (project, id) = attempt(
        vec![write("NOTES", "a note"), summary()],
        &[&CANDIDATE[..], &["--allow-known-failures"]].concat(),
    );
    attest(&project, &id);
    assert_refused(check(&project, "HEAD"), "WARNED, not PASSED");
}

#[test]
fn nothing_is_signed_without_a_submitted_candidate() {
    let (mut project, live) = attempt(vec![fix(), summary()], &[]);
    let _model = project.script(vec![Step::call(json!({"action": "blocked", "text": "Which discount?"}))]);
    let blocked = project.task(&CANDIDATE)["runId"].as_str().unwrap().to_owned();
    for (id, why) in [
        (live.as_str(), "without a checked candidate"),
        (&blocked, "was not submitted; it is blocked"),
        ("run_", "several attempts start that way"),
        ("", "a value is required"),
        ("nothing", "there is no attempt nothing"),
    ] {
        assert_refused(project.marina(&["attest", "create", id]), why);
    }
}

#[test]
fn the_key_is_made_once_and_kept_private() {
    let project = Project::loose(&[]);
    let (key, file) = (|| project.marina(&["attest", "key"]), project.home().join(".marina/attestation.key"));
    let racers = [(); 4].map(|()| project.start(&["attest", "key"])).map(|racer| Exited::of(racer).stdout);
    assert!(racers[0].starts_with("-----BEGIN PUBLIC KEY-----\n"), "{racers:?}");
    assert_eq!(racers, [(); 4].map(|()| key().stdout));
    assert_eq!(files_under(project.home()), [file.as_path()]);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

    fs::write(&file, "damaged").unwrap();
    assert_refused(key(), "it is no Ed25519 private key");
    assert_eq!(fs::read_to_string(&file).unwrap(), "damaged");
    fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    assert_refused(key(), "others have access to it");
}

#[test]
fn a_bad_file_is_named_for_what_is_wrong_with_it() {
    let project = Project::committed(&[]);
    assert_refused(check(&project, "HEAD"), "Cannot read ../envelope.json");
    project.write(ENVELOPE, "{}");
    project.write(KEY, "ssh-ed25519 AAAA");
    assert_refused(check(&project, "HEAD"), "../key.pem: it is no Ed25519 public key in PEM");
    project.write(KEY, project.marina(&["attest", "key"]).stdout);
    for (envelope, why) in [
        (&b"{}"[..], "missing field `payloadType`"),
        (b"", "This is not an attestation"),
        (b"\xff\xfe{\0", "it is not UTF-8 text"),
        (br#"{"payloadType": "", "payload": "?", "signatures": []}"#, "its payload is not base64"),
    ] {
        project.write(ENVELOPE, envelope);
        assert_refused(check(&project, "HEAD"), why);
    }
}

const INDEPENDENT: &str = r#"
import json, sys
from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.signer import CryptoSigner, SSlibKey

path, public, private = sys.argv[1:]
envelope = Envelope.from_dict(json.load(open(path)))
key = SSlibKey.from_crypto(load_pem_public_key(open(public, "rb").read()), keyid=next(iter(envelope.signatures)))
envelope.verify([key], 1)
print(json.loads(envelope.payload)["predicate"]["result"])

envelope.signatures = {}
envelope.sign(CryptoSigner(load_pem_private_key(open(private, "rb").read(), None)))
written = envelope.to_dict()
signature = written["signatures"][0]
signature["sig"] = signature["sig"].replace("+", "-").replace("/", "_")
open(path, "w").write(json.dumps(written))
"#;

#[test]
fn securesystemslib_and_marina_accept_each_others_signatures() {
    if !available(&["python3", "-c", "import securesystemslib, cryptography"]) {
        return;
    }
    let (project, id) = attempt(vec![fix(), summary()], &CANDIDATE);
    attest(&project, &id);
    let mut python = std::process::Command::new("python3");
    python.current_dir(&project.root).args(["-c", INDEPENDENT, ENVELOPE, KEY]);
    let output = python.arg(project.home().join(".marina/attestation.key")).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"PASSED\n"[..]), "{output:?}");
    assert_eq!(check(&project, "HEAD").code, 0);
}

#[test]
fn an_attestation_holds_for_the_commit_that_git_makes_of_the_checked_bytes() {
    let mut project = Project::discount();
    project.write(".gitattributes", "*.bat text eol=crlf\n*.txt text=auto\n");
    project.write("run.bat", "cargo test\r\n");
    project.commit();
    project.git(&["config", "core.fileMode", "false"]);
    fs::set_permissions(project.root.join("run.bat"), Permissions::from_mode(0o755)).unwrap();
    let _model = project.script(vec![
        fix(),
        write("new.txt", "a\r\n"),
        write("kept.dat", "a\r\n"),
        write("lone.txt", "a\rb\r\n"),
        summary(),
    ]);
    let id = project.task(&CANDIDATE)["runId"].as_str().unwrap().to_owned();

    let (statement, _) = attest(&project, &id);
    project.write(".gitattributes", "* text\n");
    let (later, _) = attest(&project, &id);
    project.git(&["reset", "-q", "--hard", "HEAD^"]);
    assert_eq!(later["subject"], statement["subject"], "attributes that were not checked play no part");

    let committed =
        json!({"name": "commit", "digest": {"gitTree": project.git(&["rev-parse", "HEAD^{tree}"])}});
    assert_eq!((check(&project, "HEAD").code, &statement["subject"][1]), (0, &committed));
    project.write("kept.dat", "a\n");
    project.commit();
    assert_refused(check(&project, "HEAD"), "They differ in kept.dat.");
}
