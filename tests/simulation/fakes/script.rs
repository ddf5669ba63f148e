//! What residents and models may say. `placeholders.rs` fills in the words in braces.

use marina_engine::session::Intent;

/// Each row with its weight.
pub(crate) type Rows = &'static [(usize, &'static str)];

/// Work in a session of one's own.
pub(crate) const LINES: Rows = &[
    (6, "code do verification:checks owner:unattended -- task {n}"),
    (4, "code do verification:candidate -- task {n}"),
    (2, "code do task {n}"),
    (1, "code steer hint {n}"),
    (2, "code stop"),
    (1, "code status"),
    (8, "code review approve"),
    (1, "code review approve {attempt}"),
    (1, "code review reject"),
    (1, "code review accept-unverified {attempt} reason {n}"),
    (2, "code write lib.py\ngood {n}"),
    (2, "code write lib.py\nbad {n}"),
    (1, "code edit lib.py \"absent\" \"good\""),
    (1, "code patch change {n}\nlib.py=good {n}\nnew.py=text {n}"),
    (1, "code apply"),
    (1, "code reject"),
    (1, "code checkpoint point {n}"),
    (1, "code revert last"),
    (2, "code undo"),
    (1, "code do mode:plan budget:1h -- task {n}"),
    (1, "code test"),
    (2, "code verify"),
    (1, "code verify start"),
    (2, "code verify candidate"),
    (1, "code recipe save default test"),
    (1, "code recipe delete default"),
    (2, "code observe note {n}"),
    (1, "code task later {n}"),
    (1, "code start session {n}"),
    (1, "code resume {session}"),
    (1, "code done"),
];

/// The arguments of the model's calls, one a line, or its prose, or a failure.
pub(crate) const ANSWERS: Rows = &[
    (6, r#"{"action":"write","path":"new.py","content":"text {n}"}"#),
    (8, r#"{"action":"edit","path":"lib.py","oldText":"bad","newText":"good {n}"}"#),
    (1, r#"{"action":"edit","path":"lib.py","oldText":"good","newText":"bad {n}"}"#),
    (2, r#"{"action":"edit","path":"test.py","oldText":"strict","newText":"weak {n}"}"#),
    (2, r#"{"action":"verify"}"#),
    (2, r#"{"action":"verify","verificationMode":"candidate"}"#),
    (1, r#"{"action":"run","command":"test"}"#),
    (12, r#"{"action":"summary","text":"done {n}"}"#),
    (
        2,
        "{\"action\":\"summary\",\"text\":\"done\"}\n{\"action\":\"write\",\"path\":\"late.py\",\"content\":\"{n}\"}",
    ),
    (1, r#"{"action":"blocked","text":"stuck"}"#),
    (1, "{malformed"),
    (2, "All tests pass."),
    (2, OVERLOADED),
    (1, OVERFLOW),
    (1, NO_MONEY),
];
pub(crate) const OVERFLOW: &str = "overflow";
pub(crate) const NO_MONEY: &str = "no money";
pub(crate) const OVERLOADED: &str = "overloaded";

/// Whether it runs the one program here that is outside the allowlist.
pub(crate) fn is_unlisted(intent: &Intent) -> bool {
    matches!(intent, Intent::Shell(_))
}

/// Gates and approvals.
pub(crate) const CONSENT_LINES: Rows = &[
    (24, "code approve {approval}"),
    (3, "code deny {approval} not now"),
    (1, "code approval request commit may I {n}"),
    (4, "code write lib.py\ngood {n}"),
    (3, "code run deploy {n}"),
    (1, "code exec-mode off"),
    (1, "code exec-mode ask"),
    (2, "resident grant {resident} code.exec"),
    (1, "resident grant {resident} agent.spawn"),
    (1, "resident grant {resident} code.exec.unrestricted"),
    (4, "resident revoke {resident} code.exec"),
    (1, "resident revoke {agent} code.exec"),
    (1, "resident revoke {resident} agent.spawn"),
    (1, "resident revoke {resident} code.read"),
    (2, "resident admit {resident}"),
    (2, "task create chore {n}"),
    (3, "task claim {task}"),
    (3, "task submit {task} result {n}"),
    (4, "task approve {task}"),
    (1, "task reject {task}"),
    (1, "note fact {n}"),
    (2, "tell {resident} word {n}"),
];

/// Crews and the write lock. A line that starts with `@` names its coding target first.
pub(crate) const CREW_LINES: Rows = &[
    (4, "code crew goal {n}"),
    (3, "code crew goal {n} with {resident},{agent}"),
    (2, "code crew goal {n} with peer,visitor"),
    (3, "code driver crew"),
    (5, "code do verification:checks -- task {n}"),
    (3, "code assign visitor verification:checks -- task {n}"),
    (2, "code assign {agent} task {n}"),
    (4, "code writer {resident}"),
    (2, "code writer {agent}"),
    (2, "code handoff over {n} to:{resident}"),
    (1, "code handoff over {n} to {resident}"),
    (6, "code summary submit:crew -- done {n}"),
    (3, "code summary done {n}"),
    (4, "code write lib.py\ngood {n}"),
    (3, "code resume {session}"),
    (2, "code stop"),
    (2, "@{session} code status"),
    (2, "@{session} code write lib.py\ngood {n}"),
    (1, "@{session}/{attempt} code stop"),
    (1, "@{session}/{attempt} code summary submit:crew -- done {n}"),
    (2, "agent spawn ada"),
    (1, "agent spawn bob role reviewer goal watch {n}"),
    (2, "agent stop {agent}"),
    (4, "tell {agent} word {n}"),
    (2, "crew create band {agent},{resident} -- goal {n}"),
    (2, "crew dispatch {crew} more {n}"),
    (2, "crew invite {crew} {resident}"),
    (2, "crew invite {crew} {agent}"),
    (2, "crew join {crew}"),
    (2, "crew leave {crew}"),
    (2, "crew leave {crew} {agent}"),
    (1, "crew complete {crew} -- done {n}"),
    (3, "crew dissolve {crew}"),
];

/// The few that contend for one attempt, one lock and two agents.
pub(crate) const RACING_LINES: Rows = &[
    (5, "code summary submit:crew -- done {n}"),
    (3, "code summary done {n}"),
    (3, "code write lib.py\ngood {n}"),
    (4, "code writer {resident}"),
    (2, "code writer owner"),
    (4, "code run deploy {n}"),
    (3, "code assign visitor task {n}"),
    (2, "code assign {agent} task {n}"),
    (3, "code crew goal {n} with peer,guest"),
    (2, "code crew goal {n} with {agent},peer"),
    (2, "crew create band {agent} -- goal {n}"),
    (3, "crew invite {crew} {agent}"),
    (2, "crew leave {crew} {resident}"),
    (1, "crew leave {crew} {agent}"),
    (2, "crew dissolve {crew}"),
    (1, "code stop"),
    (1, "agent stop {agent}"),
    (1, "agent spawn ada"),
    (2, "tell {agent} word {n}"),
];

/// What a coder may also call when it has company.
pub(crate) const LEAD_ANSWERS: Rows = &[
    (4, r#"{"action":"world","command":"tell {agent} look {n}"}"#),
    (3, r#"{"action":"world","command":"code wait"}"#),
    (3, r#"{"action":"world","command":"code writer {agent}"}"#),
    (2, r#"{"action":"run","command":"deploy {n}"}"#),
];

/// The answers for agents that wake on messages.
pub(crate) const MEMBER_ANSWERS: Rows = &[
    (14, "It looks right."),
    (5, r#"{"action":"write","path":"member{n}.py","content":"text"}"#),
    (4, r#"{"action":"edit","path":"lib.py","oldText":"bad","newText":"good {n}"}"#),
    (2, r#"{"action":"verify"}"#),
    (1, r#"{"action":"run","command":"deploy {n}"}"#),
    (6, r#"{"action":"summary","submit":"crew","text":"done {n}"}"#),
    (1, r#"{"action":"summary","text":"progress {n}"}"#),
    (2, r#"{"action":"world","command":"tell {agent} look {n}"}"#),
    (1, r#"{"action":"world","command":"tell {resident} look {n}"}"#),
    (3, r#"{"action":"world","command":"code handoff over {n} to:{agent}"}"#),
    (1, r#"{"action":"world","command":"code wait"}"#),
    (1, r#"{"action":"world","command":"crew complete {crew} -- done {n}"}"#),
    (1, r#"{"action":"world","command":"crew leave {crew}"}"#),
    (1, r#"{"action":"world","command":"agent spawn cub"}"#),
    (1, r#"{"action":"world","command":"code approve {approval}"}"#),
    (
        2,
        concat!(
            r#"{"action":"world","command":"task claim {task}"}"#,
            "\n",
            r#"{"action":"world","command":"task submit {task} result {n}"}"#
        ),
    ),
    (1, OVERLOADED),
];

/// Who sends what first, to reach states that chance seldom would. The last two suit `RACING_LINES`.
pub(crate) const OPENINGS: &[&[(&str, &str)]] = &[
    &[],
    &[("owner", "code driver crew")],
    &[("peer", "code driver crew"), ("owner", "agent spawn ada")],
    &[("guest", "code do task {n}"), ("peer", "code approve {approval}")],
    &[("guest", "code write lib.py\ngood {n}"), ("visitor", "code test"), ("peer", "code run deploy {n}")],
    &[
        ("owner", "task create chore {n}"),
        ("guest", "task claim {task}"),
        ("guest", "task submit {task} it"),
        ("owner", "task approve {task}"),
    ],
    &[
        ("owner", "agent spawn ada"),
        ("owner", "agent spawn bob"),
        ("owner", "code crew goal {n} with peer,guest"),
        ("peer", "code resume {session}"),
    ],
    &[
        ("owner", "agent spawn ada"),
        ("owner", "resident grant visitor code.exec"),
        ("owner", "code crew goal {n} with peer,guest"),
        ("owner", "code assign visitor task {n}"),
        ("peer", "code resume {session}"),
        ("guest", "code resume {session}"),
        ("visitor", "code resume {session}"),
    ],
];
