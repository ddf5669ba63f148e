use super::*;

const HEAD: &str = "schemaVersion: \"3\"\nkind: workload\n";

fn parse(text: &str) -> Result<Descriptor, Fault> {
    Descriptor::parse(text, &|service| service != "absent", Limits::default())
}

fn with(capabilities: &[&str]) -> Result<Grants, Fault> {
    let entries: String =
        capabilities.iter().map(|one| format!("  - {{type: com.docker.sandbox/{one}}}\n")).collect();
    parse(&format!("{HEAD}capabilities:\n{entries}")).map(|descriptor| descriptor.grants)
}

#[track_caller]
fn assert_says<T: fmt::Debug>(result: Result<T, Fault>, part: &str) {
    let said = result.expect_err(part).to_string();
    assert!(said.contains(part), "{part:?} is not in: {said}");
}

#[test]
fn a_name_is_plain_and_not_reserved() {
    for name in ["a", "_x", "My-tool_2", &"a".repeat(128)] {
        assert_eq!(KitName::parse(name).map(|name| name.to_string()), Ok(name.to_owned()));
    }
    for name in ["", "-a", "a b", "../a", "é", &"a".repeat(129)] {
        assert_says(KitName::parse(name), "cannot name a Kit");
    }
    for name in ["ps", "TOP", "marina", "all"] {
        assert_says(KitName::parse(name), "reserved");
    }
}

#[test]
fn a_source_is_a_digest_or_an_absolute_path() {
    let digest = "ab".repeat(32);
    assert_eq!(
        Source::parse(&format!("r.example:5000/a/b@SHA256:{}", digest.to_uppercase())),
        Ok(Source::Image(format!("r.example:5000/a/b@sha256:{digest}")))
    );
    assert_eq!(Source::parse("/kits/a b"), Ok(Source::Directory("/kits/a b".to_owned())));
    for source in ["tool", "tool:latest", "kits/tool", "tool@sha256:abc", &format!("tool@md5:{digest}")] {
        assert_says(Source::parse(source), "not pinned by digest");
    }
    for repository in ["", "--privileged", "a b", "dir:/etc"] {
        assert_says(Source::parse(&format!("{repository}@sha256:{digest}")), "not the name of a repository");
    }
}

#[test]
fn commands_are_read_as_people_save_them_and_faults_name_their_line() {
    let commands = Commands::parse("\u{feff}{\r\n  \"a\": \"/x\"\r\n}\r\n").unwrap();
    assert_eq!(commands.to_json(), "{\n  \"a\": \"/x\"\n}\n");
    assert_says(Commands::parse("{\"a\": \"/x\",\n\"a\": \"/y\"}"), "`a` is there twice at line 2");
    assert_says(Commands::parse("{\"a\": \"tool:1\"}"), "not pinned by digest");
    assert_says(Commands::parse("{\"ps\": \"/x\"}"), "reserved");
    assert_says(Commands::parse("[]"), "an object of names and sources");
}

#[test]
fn only_allowed_hosts_are_reached_and_a_denial_wins() {
    let policy = "network-policy@2, config: {install: {allow: [npm.example]}, runtime: {\
        allow: ['API.example:443', '*.one.example', {hosts: ['**.many.example']}], deny: [no.one.example]}}";
    let network = with(&[policy]).unwrap().network;
    for (host, port, reach) in [
        ("api.example", 443, Some(Reach::Any)),
        ("Api.Example.", 443, Some(Reach::Any)),
        ("api.example", 80, None),
        ("xapi.example", 443, None),
        ("a.one.example", 22, Some(Reach::Public)),
        ("one.example", 22, None),
        ("a.b.one.example", 22, None),
        ("NO.one.example.", 22, None),
        ("a.b.many.example", 1, Some(Reach::Public)),
        ("somany.example", 1, None),
        ("npm.example", 443, None),
    ] {
        assert_eq!(network.reach(host, port), reach, "{host}:{port}");
    }
}

#[test]
fn a_wildcard_admits_only_public_addresses() {
    let network =
        with(&["network-policy@1, config: {runtime: {allow: ['*'], deny: [192.0.2.9]}}"]).unwrap().network;
    let admits = |reach, address: &str| network.admits(reach, address.parse().unwrap(), 443);
    for address in
        ["127.0.0.1", "0.0.0.0", "10.1.2.3", "169.254.0.1", "100.64.0.1", "::1", "::ffff:10.0.0.1", "fd00::1"]
    {
        assert_eq!((admits(Reach::Public, address), admits(Reach::Any, address)), (false, true), "{address}");
    }
    assert_eq!(
        ["192.0.2.1", "2001:db8::1", "192.0.2.9"].map(|one| admits(Reach::Public, one)),
        [true, true, false]
    );
}

#[test]
fn what_cannot_be_enforced_is_refused_unless_it_is_optional() {
    for capability in [
        "privileged@1",
        "volume@1",
        "network-policy@3",
        "network-policy@2, config: {runtime: {allow: [a.example], deny: [{hosts: [a.example], methods: [PUT]}]}}",
        "credential@1, config: {service: a, phase: runtime, oauth: {}}",
        "credential@1, config: {service: a, phase: runtime, apiKey: {name: A}}",
    ] {
        let name = format!("com.docker.sandbox/{}", capability.split(',').next().unwrap());
        assert_says(with(&[capability]), &format!("it needs {name}, which Marina cannot enforce"));
        let mut nothing = Grants::default();
        nothing.skipped = vec![name];
        assert_eq!(with(&[&format!("{capability}, optional: true")]), Ok(nothing));
    }
}

#[test]
fn a_malformed_descriptor_is_refused_with_its_cause() {
    for (text, cause) in [
        ("".to_owned(), "not a map"),
        ("a: [".to_owned(), "line"),
        ("schemaVersion: \"2\"\nkind: workload".to_owned(), "schemaVersion is \"2\""),
        ("schemaVersion: \"3\"\nkind: mixin".to_owned(), "only a `workload`"),
        (format!("{HEAD}kind: workload"), "duplicate"),
        (format!("{HEAD}capabilites: []"), "unknown field `capabilites`"),
        (format!("{HEAD}requires: [node]"), "requires `node`"),
        (format!("{HEAD}dockerfile: ../x"), "outside its directory"),
        (format!("{HEAD}args: {{team: {{required: true}}}}"), "args.team needs a value"),
        (format!("{HEAD}dockerfile: ${{{{ kit.args.x }}}}"), "args.x"),
    ] {
        assert_says(parse(&text), cause);
    }
    let inject = "credential@1, config: {service: a, phase: runtime, apiKey: {inject: [{domain: b.example, header: X}]}}";
    assert_says(with(&[inject]), "b.example, which its network policy does not allow");
    assert_says(with(&["network-policy@1, config: {runtime: {alow: []}}"]), "capabilities[0].config.runtime");
    assert_says(with(&["network-policy@1, config: {runtime: {allow: ['https://a']}}"]), "is not a host");
    assert_says(with(&["network-policy@1", "network-policy@2"]), "more than one network-policy");
}

#[test]
fn a_refusal_names_every_blocker() {
    let text = format!(
        "{HEAD}requires: [node]\nargs: {{team: {{required: true}}}}\ncapabilities:
          - type: com.docker.sandbox/privileged@1
          - typo: x
          - group: {{capabilities: [{{type: com.docker.sandbox/gpu@1}}, {{type: com.docker.sandbox/kvm@1}}]}}
          - {{type: com.docker.sandbox/network-policy@1, config: {{install: {{allow: [a.example]}}}}}}
          - {{type: com.docker.sandbox/lifecycle@1, config: {{install: [{{command: x}}]}}}}"
    );
    for cause in
        ["`node`", "args.team", "privileged@1", "`typo`", "gpu@1", "kvm@1", "its install hooks alone"]
    {
        assert_says(parse(&text), cause);
    }
}

#[test]
fn a_group_is_granted_whole_or_not_at_all() {
    let group = |name: &str, other: &str| {
        format!(
            "  - group: {{name: {name}, optional: true, capabilities: [{{type: com.docker.sandbox/{other}}}, \
             {{type: com.docker.sandbox/network-policy@1, config: {{runtime: {{allow: [{name}.example]}}}}}}]}}\n"
        )
    };
    let secret = |name: &str| {
        let key = format!("{{inject: [{{domain: {name}.example, header: X}}]}}");
        group(name, &format!("credential@1, config: {{service: {name}, phase: runtime, apiKey: {key}}}"))
    };
    let groups = [group("a", "sbx@1"), group("b", "gpu@1"), secret("stored"), secret("absent")].concat();
    let grants = parse(&format!("{HEAD}capabilities:\n{groups}")).unwrap().grants;
    assert_eq!(crate::base::text::names(&grants.network.allowed), "a.example, stored.example");
    assert_eq!(
        (grants.credentials.len(), grants.skipped),
        (1, vec!["the group b".into(), "the group absent".into()])
    );
    assert_says(
        parse(&format!("{HEAD}capabilities:\n{}", group("a", "gpu@1, optional: true"))),
        "its members cannot",
    );
}

#[test]
fn an_argument_is_a_number_or_a_truth_value_where_one_is_wanted() {
    let text = format!(
        "{HEAD}args: {{n: {{default: '2'}}, yes: {{default: true}}}}\ncapabilities:
          - {{type: com.docker.sandbox/resources@1, config: {{cpu: '${{{{ kit.args.n }}}}'}}}}
          - type: com.docker.sandbox/lifecycle@1
            config: {{startup: [{{command: [sleep, '${{{{ kit.args.n }}}}'], background: '${{{{ kit.args.yes }}}}'}}]}}"
    );
    let grants = parse(&text).unwrap().grants;
    assert_eq!(grants.limits(Limits::default()), Ok(Limits { cpus: 2.0, ..Limits::default() }));
    assert_eq!(
        (grants.lifecycle.startup[0].words(), grants.lifecycle.startup[0].background),
        (vec!["sleep", "2"], true)
    );
}

#[test]
fn a_dockerfile_may_hold_its_descriptor_in_a_comment() {
    let dockerfile = "\u{feff}# syntax=a\r\n# kit:\r\n#   schemaVersion: '3'\r\n#\r\n#   kind: workload\r\n# syntax=b\r\nFROM c";
    assert_eq!(parse(&Descriptor::comment_in(dockerfile).unwrap()).unwrap().grants, Grants::default());
    assert_says(parse(&Descriptor::comment_in(&dockerfile.replace("kind:", "kind: a:")).unwrap()), "line 5");
    assert_eq!(Descriptor::comment_in("# a kit: no\nFROM c"), None);
}

#[test]
fn arguments_take_their_defaults() {
    let text = format!(
        "\u{feff}{HEAD}args:\r\n  v: {{default: '2', buildArg: V}}\r\n  t: {{default: x, env: T}}\r\n\
         dockerfile: v${{{{ kit.args.v }}}}.dockerfile\r\n"
    );
    let Descriptor { grants, recipe, build_arguments } = parse(&text).unwrap();
    assert_eq!(recipe, Recipe::File("v2.dockerfile".to_owned()));
    assert_eq!(
        [build_arguments, grants.environment],
        [[("V".into(), "2".into())], [("T".into(), "x".into())]]
    );
}

#[test]
fn unknown_fields_and_every_limit_are_named_beside_the_other_blockers() {
    let text = "schemaVersion: '3'\nkind: workload\nfoo: 1\nbar: 2\nrequires: [other]\ncapabilities:\n\
        - {type: com.docker.sandbox/volume@1}\n- {type: com.docker.sandbox/resources@1, config: {cpu: 64, memory: 500g}}";
    let refusal = Descriptor::parse(text, &|_| true, Limits::default()).unwrap_err().to_string();
    for part in ["`foo`", "`bar`", "`other`", "volume@1", "64 CPUs", "MB of memory"] {
        assert!(refusal.contains(part), "{part} is not in: {refusal}");
    }
}

#[test]
fn a_kit_gets_less_than_the_limits_but_never_more() {
    let (usual, limits) = (Limits::default(), |capability| with(&[capability])?.limits(Limits::default()));
    assert_eq!(
        limits("resources@1, config: {cpu: 0.5, memory: 1.5GiB}"),
        Ok(Limits { cpus: 0.5, memory_mb: 1536, ..usual })
    );
    assert_eq!(limits("resources@1, config: {cpu: 0, memory: '0'}"), Ok(usual));
    assert_eq!(limits("resources@1, optional: true, config: {cpu: 64, memory: 1t}"), Ok(usual));
    assert_says(
        limits("resources@1, config: {memory: 9g}"),
        "9216 MB of memory, and MARINA_KIT_MEMORY allows 8192",
    );
}
