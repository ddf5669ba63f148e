//! The real agents behind the packaged entrypoints. No registry is asked, so the image borrows the agents that
//! `.ci/run` installed, and their provider is a scripted model behind TLS.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use marina_scripted_model::{Agent, ScriptedModel, Step};
use serde_json::json;

use super::network::{SECRET, allowing, credential};
use super::upstream::{Upstream, certify};
use super::*;

const COMMAND: &str = "env > seen; box touch by-a-child";

#[test]
fn claude_works_with_a_placeholder_and_starts_a_child() {
    let key = ["ANTHROPIC_API_KEY", "x-api-key", "%s"];
    works(Agent::Claude, key, Agent::Claude.run(COMMAND), &["-p", "Go."]);
}

#[test]
fn codex_works_with_a_placeholder_and_starts_a_child() {
    let key = ["OPENAI_API_KEY", "authorization", "Bearer %s"];
    works(
        Agent::Codex,
        key,
        Step::tool("exec_command", json!({"cmd": COMMAND})),
        &["exec", "-m", "gpt-5.5", "Go."],
    );
}

#[test]
fn pi_works_with_a_placeholder_and_starts_a_child() {
    let key = ["ANTHROPIC_API_KEY", "x-api-key", "%s"];
    works(Agent::Pi, key, Agent::Pi.run(COMMAND), &["-p", "Go."]);
}

fn works(agent: Agent, [variable, header, format]: [&str; 3], step: Step, arguments: &[&str]) {
    let cache = std::env::var_os("XDG_CACHE_HOME")
        .map_or(std::env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let (tools, name) = (cache.join("marina-ci"), agent.program());
    let programs = tools.join(if agent == Agent::Pi { "bin" } else { "node/node_modules/.bin" });
    let is_installed = available(&["test", "-x", programs.join(name).to_str().unwrap()]);
    let Some(mut bench) = is_installed.then(Bench::new).flatten() else { return };
    let engine = &bench.project.env["CONTAINERS_CONF"];
    let lent = format!("volumes=[\"{0}:{0}:ro\",", tools.display());
    fs::write(engine, fs::read_to_string(engine).unwrap().replace("volumes=[", &lent)).unwrap();

    let model = ScriptedModel::start(vec![step, Step::text("All done.")]);
    let url = model.env("openai").into_iter().find(|(name, _)| name == "OPENAI_BASE_URL").unwrap().1;
    let provider = Upstream::start(Some(&certify(&mut bench.project)), move |request| relay(&url, request));
    let url = format!("https://localhost:{}/agent", provider.port);
    let settings = marina_home(&bench.project).join("kits/home/.pi/agent");
    fs::create_dir_all(&settings).unwrap();
    fs::write(
        settings.join("models.json"),
        json!({"providers": {"anthropic": {"baseUrl": url}}}).to_string(),
    )
    .unwrap();

    let inject = format!("{{domain: localhost, header: {header}, format: '{format}'}}");
    let descriptor =
        allowing(&format!("allow: ['localhost:{}']", provider.port)) + &credential(variable, &inject);
    let dir = bench.source(name, &descriptor);
    let packaged = |file: &str| {
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("cli/kits").join(name).join(file))
    };
    let entrypoint = packaged("entrypoint").unwrap().replace("/usr/local/bin", programs.to_str().unwrap());
    let recipe = packaged(&format!("{name}.dockerfile")).unwrap();
    let after_install = recipe.split_once("--force\n").unwrap().1;
    let start =
        format!("FROM {IMAGE}\nENV ANTHROPIC_BASE_URL={url} OPENAI_BASE_URL={url}/v1 SHELL=/usr/bin/bash\n");
    fs::write(format!("{dir}/entrypoint"), entrypoint).unwrap();
    fs::write(format!("{dir}/kit.dockerfile"), start + after_install).unwrap();
    bench.ok(&["kit", "install", "agent", "--from", &dir]);
    bench.project.piped(&["secret", "set", "acme"], SECRET);

    bench.project.set("MARINA_KIT_TIMEOUT_MS", "120000");
    assert_has(&bench.ok(&[&["kit", "run", "agent", "--"], arguments].concat()), "All done.");
    assert_has(&provider.heard().concat(), &format!("{header}: {}\r\n", format.replace("%s", SECRET)));
    assert_has(&model.heard(), "You are running in a Marina job");
    assert_eq!([bench.project.has("by-a-child"), bench.project.read("seen").contains(SECRET)], [true, false]);
}

fn relay(url: &str, request: &str) -> Vec<u8> {
    let (mut model, mut answer) = (TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap(), Vec::new());
    model.write_all(request.as_bytes()).unwrap();
    model.read_to_end(&mut answer).unwrap();
    answer
}
