//! Kits as other hosts' authors write them: with a lifecycle, instructions for an agent, and session verbs.

use super::*;

const AGENT: &str = r#"capabilities:
  - type: com.docker.sandbox/network-policy@1
    config: {runtime: {allow: [api.example]}}
  - type: com.docker.sandbox/credential@1
    optional: true
    config: {service: my-api, phase: runtime, apiKey: {inject: [{domain: api.example, header: X}]}}
  - type: com.docker.sandbox/lifecycle@1
    config:
      install:
        - command: echo "install $SBX_CRED_MY_API_MODE ${SANDBOX_NAME-unseen}" | tee /tmp/steps
          user: agent
          env: [SBX_CRED_MY_API_MODE]
      files:
        - {path: "${{ kit.env.HOME }}/a/always", content: "file $HOME\n", mode: "0400"}
        - {path: /home/agent/once, content: first, overwrite: false}
      startup:
        - command: [sh, -c, "cat ~/a/always >>/tmp/steps"]
        - {command: [sleep, "600"], background: true, user: "0"}
  - type: com.docker.sandbox/agent-sessions@1
    config: {prompt: [-p, "{{.Prompt}}"], resume: ["--resume={{.SessionID}}"], list: [echo, none]}
  - type: com.docker.sandbox/agent-context@1
    config: {filename: AGENT.md, contentFile: ./about.md}
"#;

#[test]
fn a_lifecycle_runs_before_the_program_and_the_agent_finds_its_instructions() {
    let Some(bench) = Bench::new() else { return };
    let source = bench.source("agent", AGENT);
    assert_refused(
        bench.project.marina(&["kit", "install", "agent", "--from", &source]),
        1,
        "it has no about.md",
    );
    fs::write(format!("{source}/about.md"), "Be brief.\n").unwrap();
    bench.ok(&["kit", "install", "agent", "--from", &source]);
    let script = "cat /tmp/steps $(grep -o '/run/.*md$' ../AGENT.md); stat -c %a ~/a/always; cat ~/once; echo mine >~/once";
    for once in ["first", "mine\n"] {
        let expected = format!("install none unseen\nfile $HOME\nBe brief.\n400\n{once}");
        assert_eq!(bench.sh("agent", script).parts(), (0, &*expected, ""));
    }
    assert!(!bench.project.root.with_file_name("AGENT.md").exists());
}

#[test]
fn a_failing_hook_is_named_and_the_program_does_not_start() {
    let Some(bench) = Bench::new() else { return };
    let hooks = "{install: [{command: 'true'}, {command: touch /etc/mine, description: Seed it}]}";
    bench.install("a", &format!("capabilities: [{{type: com.docker.sandbox/lifecycle@1, config: {hooks}}}]"));
    let exited = bench.sh("a", "echo started");
    assert_has(&exited.stderr, "/etc/mine: Read-only file system");
    assert_refused(exited, 125, "install hook 2 (Seed it) failed");
}

#[test]
fn instructions_in_a_named_directory_keep_what_the_file_held() {
    let Some(bench) = Bench::new() else { return };
    let context = "{filename: A.md, directory: /home/agent/.a, content: Hello}";
    bench.install(
        "a",
        &format!("capabilities: [{{type: com.docker.sandbox/agent-context@1, config: {context}}}]"),
    );
    assert_eq!(bench.sh("a", "echo My own rule >>~/.a/A.md").code, 0);
    assert_eq!(bench.sh("a", "grep -c -e 'Marina job' -e 'My own rule' ~/.a/A.md").parts(), (0, "2\n", ""));
}

#[test]
fn session_verbs_reach_an_agent_that_has_its_kits_name_and_is_described_in_its_dockerfile() {
    let Some(bench) = Bench::new() else { return };
    let source = bench.source("agent", "");
    fs::remove_file(format!("{source}/kit.yaml")).unwrap();
    let descriptor = format!("{HEAD}{}", AGENT.replace("contentFile: ./about.md", "content: Hello"));
    let comment: String = descriptor.lines().map(|line| format!("#   {line}\n")).collect();
    let recipe =
        "COPY agent /bin/\nENTRYPOINT [\"sh\", \"-c\", \"exec agent \\\"$@\\\"\", \"-\"]\nCMD [\"--yes\"]\n";
    fs::write(format!("{source}/kit.dockerfile"), format!("# kit:\n{comment}FROM {IMAGE}\n{recipe}"))
        .unwrap();
    fs::write(format!("{source}/agent"), "#!/bin/sh\nprintf '[%s]' \"$@\"\n").unwrap();
    assert!(
        bench.project.program("chmod").args(["+x", &format!("{source}/agent")]).status().unwrap().success()
    );
    bench.ok(&["kit", "install", "agent", "--from", &source]);

    let said = bench.ok(&["kit", "run", "agent", "--resume", "7", "--prompt", "a $(b) {{.SessionID}}"]);
    assert_eq!(said, "[--yes][--resume=7][-p][a $(b) {{.SessionID}}]");
    assert_eq!(bench.ok(&["kit", "run", "agent", "--sessions"]), "none\n");
    assert_refused(
        bench.project.marina(&["kit", "run", "agent", "--continue"]),
        125,
        "declares no `continue`",
    );
    assert_eq!(bench.records("JobIntended").len(), 2);
}

#[test]
fn a_job_runs_on_either_storage_and_running_out_of_memory_leaves_nothing_in_the_project() {
    for driver in ["overlay", "vfs"] {
        let Some(mut bench) = Bench::on_storage(driver) else { return };
        assert_eq!(bench.sh("box", "id -u").parts(), (0, "1000\n", ""));
        bench.project.set("MARINA_KIT_MEMORY", "64");
        assert_ne!(bench.sh("box", "head -c 500m /dev/zero | tail").code, 0);
        assert_eq!(bench.project.git(&["status", "--porcelain"]), "");
    }
}
