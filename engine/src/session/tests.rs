use super::*;
use crate::agents::transcript::{ToolCall, Turn};
use crate::base::aggregate::Fact;
use crate::base::ids::TaskId;
use crate::base::refusal::{AttemptFault, CheckFault, ReviewFault, SessionFault};
use crate::evidence::order::{CheckOrder, Target};
use crate::evidence::proof::{Existing, Regression};
use crate::evidence::subject::{Fingerprint, Subject};
use crate::evidence::verdict::{State, Verdict};
use crate::project::check::Step;
use crate::project::options::{Options, Scope};
use crate::project::recipe::Recipe;
use crate::project::source::TreeId;

const OWNER: &str = "owner";
const CODER: &str = "coder1";
const UNATTENDED: Contract = Contract {
    verification: Some(Mode::Checks),
    unattended: true,
    tests_may_change: false,
    budget_ms: None,
    is_plan: false,
    may_change_nothing: false,
    is_question: false,
    allows_known_failures: false,
    has_named_checks: false,
    starts_conversation: false,
    is_strict: false,
    allows_untested: false,
    only_judges: false,
};

/// A session with an active attempt whose assignee has read its brief.
struct Bench(Session, u32);

fn tree(name: &str) -> TreeId {
    TreeId(name.to_owned())
}

fn seen(name: &str) -> Observed {
    Ok(Fingerprint::Tree(tree(name)))
}

fn run() -> AttemptId {
    AttemptId("run_1".into())
}

impl Bench {
    fn new(contract: Contract) -> Self {
        let mut bench = Self(Session::default(), 0);
        let assignment = Assignment {
            effort: None,
            id: AttemptId("run_1".into()),
            task: TaskId(1),
            request: "Fix it".into(),
            assignee: Name(CODER.into()),
            model: "m".into(),
            contract,
            checkpoint: bench.id(),
            base: tree("base"),
            recipe: Some(Recipe::detected()),
            options: Options { scope: Scope::Full, ..Options::default() },
            roster: Default::default(),
            inherited: Inherited::default(),
            records_acts: true,
            accepted_failures: Default::default(),
        };
        bench
            .run(
                OWNER,
                Command::Start { id: SessionId("code_1".into()), title: "t".into(), root: "/p".into() },
            )
            .unwrap();
        bench.run(OWNER, Command::BindAssignee(Name(CODER.into()))).unwrap();
        bench.run(OWNER, Command::StartAttempt { assignment, brief: "Fix it".into() }).unwrap();
        bench.effect(Intent::AskModel, EffectOutcome::Failed { reason: "later".into() });
        bench
    }

    fn id(&mut self) -> ArtifactId {
        self.1 += 1;
        ArtifactId(format!("artifact_{}", self.1))
    }

    fn run(&mut self, by: &str, command: Command) -> Result<Vec<Event>, Refusal> {
        let stamp = Stamp { by: Name(by.into()), at: Timestamp(0) };
        let events = self.0.decide(command, &stamp)?;
        let expected = self.0.open_work().checked_add_signed(events.iter().map(Fact::opens).sum());
        events.iter().for_each(|event| self.0.evolve(event, &stamp));
        assert_eq!(Some(self.0.open_work()), expected);
        Ok(events)
    }

    fn effect(&mut self, intent: Intent, outcome: EffectOutcome) {
        self.run(CODER, Command::Intend(intent)).unwrap();
        self.run(CODER, Command::Conclude(self.0.last_intent, outcome)).unwrap();
    }

    fn verify_with(&mut self, recipe: Recipe, state: State, subject: Subject) {
        let options = Options { scope: Scope::Full, ..Options::default() };
        self.order(CheckOrder { target: Target::Live, recipe, options }, state, subject);
    }

    fn order(&mut self, order: CheckOrder, state: State, subject: Subject) {
        let verdict = Verdict::new(state, "so");
        let report = Report {
            venue: Default::default(),
            order: order.clone(),
            verdict,
            installation: None,
            checks: vec![],
            notes: vec![],
            failures: None,
            flaky: vec![],
            subject,
        };
        let (id, body) = (self.id(), Body::Verification(Box::new(report)));
        self.effect(Intent::Verify { id: id.clone(), order }, EffectOutcome::Produced(Draft { id, body }));
    }

    fn verify(&mut self, state: State) {
        self.verify_with(Recipe::detected(), state, Subject::Live(tree("fixed")));
    }

    /// The standing, and whether the attempt was submitted.
    fn submit(&mut self, observed: &str) -> (EvidenceState, bool) {
        self.submit_proved(observed, Some(Proof::untouched()))
    }

    fn submit_proved(&mut self, observed: &str, proof: Option<Proof>) -> (EvidenceState, bool) {
        let is_unchanged = proof.is_none();
        let proof = self.0.unproved(&run()).map(|(receipt, _)| receipt.clone()).zip(proof);
        let submit = Command::Submit {
            is_unchanged,
            for_crew: false,
            forced: None,
            id: self.id(),
            summary: "All tests pass.".into(),
            observed: seen(observed),
            proof,
        };
        match self.run(CODER, submit).unwrap().pop().unwrap() {
            Event::AttemptEnded { ending: Ending::Submitted { evidence, .. }, .. } => (evidence.state, true),
            Event::SubmissionRefused { evidence, .. } => (evidence.state, false),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_submission_passes_only_on_the_bytes_that_were_checked() {
    let mut bench = Bench::new(UNATTENDED);
    let state = |bench: &Bench, observed| bench.0.evidence(bench.0.active(), &seen(observed)).state;
    assert_eq!(bench.submit("fixed"), (EvidenceState::Missing, false));
    bench.verify(State::Passed);
    assert_eq!(bench.submit("edited outside"), (EvidenceState::Stale, false));
    bench.effect(Intent::Run(Step::Build), EffectOutcome::Failed { reason: "no".into() });
    assert_eq!(bench.submit("fixed"), (EvidenceState::Stale, false));
    bench.verify_with(Recipe(vec![Step::Lint]), State::Passed, Subject::Live(tree("fixed")));
    assert_eq!(state(&bench, "fixed"), EvidenceState::Stale);
    bench.verify_with(Recipe::detected(), State::Passed, Subject::Moving { paths: vec!["a".into()] });
    assert_eq!(state(&bench, "fixed"), EvidenceState::Stale);
    bench.verify_with(Recipe::detected(), State::Passed, Subject::Unknown { reason: "huge".into() });
    assert_eq!(state(&bench, "fixed"), EvidenceState::Unbound);
    bench.verify(State::Passed);
    assert_eq!(bench.submit("fixed"), (EvidenceState::Passed, true));
}

#[test]
fn an_attempt_is_classed_by_its_contract_its_checks_and_its_proof() {
    use Conclusion::{Answered, Planned, Unchanged, Unverified, Verified};
    let plain = Contract::default();
    let (plan, lenient) =
        (Contract { is_plan: true, ..plain }, Contract { tests_may_change: true, ..UNATTENDED });
    let named = || crate::evidence::named::Named::new(["a".to_owned()]);
    let found = |existing| Some(Proof::new(existing, Regression::None, vec!["t".into()]));
    let unknown = || Existing::Unavailable { reason: "no copy".into() };
    // With no proof, the task changed nothing.
    for (contract, proof, expected) in [
        (UNATTENDED, found(Existing::Rewritten(named())), (Verified, EvidenceState::Passed, true)),
        (UNATTENDED, found(Existing::Removed(named())), (Unverified, EvidenceState::Passed, false)),
        (UNATTENDED, found(unknown()), (Unverified, EvidenceState::Unbound, false)),
        (
            UNATTENDED,
            Some(Proof::new(unknown(), Regression::None, vec![])),
            (Verified, EvidenceState::Passed, true),
        ),
        (lenient, found(Existing::Removed(named())), (Verified, EvidenceState::Passed, true)),
        (
            lenient,
            Some(Proof { relies_on: vec!["x".into()], ..Proof::untouched() }),
            (Unverified, EvidenceState::Failed, false),
        ),
        (plain, found(Existing::Intact), (Verified, EvidenceState::Passed, true)),
        (plain, found(Existing::Weakened(named())), (Unverified, EvidenceState::Failed, false)),
        (UNATTENDED, None, (Unverified, EvidenceState::NotApplicable, false)),
        (plain, None, (Unchanged, EvidenceState::NotApplicable, true)),
        (plan, None, (Planned, EvidenceState::NotApplicable, true)),
        (Contract { is_question: true, ..plan }, None, (Answered, EvidenceState::NotApplicable, true)),
    ] {
        let mut bench = Bench::new(contract);
        if proof.is_some() {
            bench.verify(State::Passed);
            assert!(
                !bench.0.evidence(bench.0.active(), &seen("fixed")).is_verified(),
                "there is no proof yet"
            );
        }
        while !bench.submit_proved("fixed", proof.clone()).1 {}
        let attempt = bench.0.attempt(&run()).unwrap();
        let evidence = bench.0.evidence(Some(attempt), &seen("fixed"));
        let classed = (attempt.conclusion(&evidence), evidence.state, attempt.met_contract());
        assert_eq!(classed, expected, "{contract:?} {proof:?}");
    }
}

#[test]
fn an_unattended_attempt_ends_unverified_after_its_refusals() {
    let mut failing = Bench::new(UNATTENDED);
    failing.verify(State::Failed);
    assert_eq!(
        [(); 4].map(|()| failing.submit("fixed")),
        [false, false, false, true].map(|ends| (EvidenceState::Failed, ends))
    );

    let mut untestable = Bench::new(UNATTENDED);
    untestable.verify(State::NotRun);
    assert_eq!(
        [(); 2].map(|()| untestable.submit("fixed")),
        [false, true].map(|ends| (EvidenceState::NotRun, ends))
    );
}

#[test]
fn a_worker_gets_no_intent_once_its_attempt_has_ended() {
    let mut bench = Bench::new(UNATTENDED);
    bench.run(CODER, Command::Intend(Intent::AskModel)).unwrap();
    assert_eq!(
        bench.run(CODER, Command::Stop { reason: "no".into() }),
        Err(Refusal::Session(SessionFault::NotOwner(Name(OWNER.into()))))
    );
    bench.run(OWNER, Command::Stop { reason: "enough".into() }).unwrap();
    assert!(bench.0.pending().values().all(|pending| pending.called_off));
    for intent in
        [Intent::AskModel, Intent::Run(Step::Lint), Intent::Write { cause: Cause::Edit, files: vec![] }]
    {
        assert_eq!(
            bench.run(CODER, Command::Intend(intent)),
            Err(Refusal::Attempt(AttemptFault::NoneActive))
        );
    }
}

#[test]
fn recovery_closes_what_was_open_and_is_then_done() {
    let mut bench = Bench::new(UNATTENDED);
    bench.run(CODER, Command::Intend(Intent::Run(Step::Build))).unwrap();
    let closed = [
        Event::EffectEnded { id: IntentId(2), outcome: EffectOutcome::Interrupted },
        Event::AttemptEnded { attempt: AttemptId("run_1".into()), ending: Ending::Interrupted },
    ];
    assert_eq!(bench.run("marina", Command::Recover { spared: vec![] }).unwrap(), closed);
    assert_eq!(
        bench.0.uncertain().iter().map(|pending| &pending.intent).collect::<Vec<_>>(),
        [&Intent::Run(Step::Build)]
    );
    assert_eq!(bench.run("marina", Command::Recover { spared: vec![] }), Ok(vec![]));
}

#[test]
fn steering_never_parts_a_call_from_its_result_and_is_read_before_a_submission() {
    let mut bench = Bench::new(Contract::default());
    let call = |id: &str| ToolCall { id: id.into(), name: "marina_code".into(), arguments: "{}".into() };
    let turn = Turn { calls: vec![call("a"), call("b")], ..Turn::default() };
    bench.effect(Intent::AskModel, EffectOutcome::Answered(turn.clone()));
    let (steer, summary) = (bench.id(), bench.id());
    bench.run(OWNER, Command::Steer { id: steer, text: "Mind the docs".into() }).unwrap();
    bench
        .run(
            CODER,
            Command::AnswerCall {
                seen: Default::default(),
                call_id: "a".into(),
                text: "ok".into(),
                is_error: false,
            },
        )
        .unwrap();
    let submit = Command::Submit {
        is_unchanged: false,
        id: summary,
        summary: "Done".into(),
        observed: seen("t"),
        proof: None,
        for_crew: false,
        forced: None,
    };
    assert_eq!(bench.run(CODER, submit), Err(Refusal::Attempt(AttemptFault::UnreadSteering)));
    bench.run(CODER, Command::Intend(Intent::AskModel)).unwrap();
    let result = |id: &str, text: &str, is_error| Message::ToolResult {
        call_id: id.into(),
        text: text.into(),
        is_error,
    };
    assert_eq!(
        bench.0.messages(),
        [
            Message::User("Fix it".into()),
            Message::Assistant(turn),
            result("a", "ok", false),
            result("b", "Interrupted; the outcome is unknown.", true),
            Message::User("Mind the docs".into()),
        ]
    );
}

#[test]
fn a_session_with_an_active_attempt_cannot_be_closed() {
    let mut bench = Bench::new(UNATTENDED);
    assert_eq!(
        bench.run(OWNER, Command::Close { summary: None }),
        Err(Refusal::Attempt(AttemptFault::Active(AttemptId("run_1".into()))))
    );
    assert_eq!(
        bench.run("stranger", Command::Intend(Intent::Checkpoint)),
        Err(Refusal::Session(SessionFault::NotOwner(Name(OWNER.into()))))
    );
}

#[test]
fn a_narrower_or_live_verification_does_not_satisfy_a_wider_contract() {
    let mut bench = Bench::new(UNATTENDED);
    let relevant_only =
        CheckOrder { target: Target::Live, recipe: Recipe::detected(), options: Options::default() };
    bench.order(relevant_only, State::Passed, Subject::Live(tree("fixed")));
    assert_eq!(bench.submit("fixed"), (EvidenceState::Missing, false));
    assert_eq!(
        bench.run(CODER, Command::ChooseRecipe(Recipe(vec![Step::Lint]))),
        Err(Refusal::Check(CheckFault::RecipePinned("detected".into())))
    );

    let mut bench = Bench::new(Contract { verification: Some(Mode::Candidate), ..UNATTENDED });
    bench.verify(State::Passed);
    assert_eq!(bench.submit("fixed"), (EvidenceState::Missing, false));
}

#[test]
fn weakened_tests_withhold_the_verdict_unless_the_owner_allowed_it() {
    let named = crate::evidence::named::Named { tests: vec!["a".into()], total: 1 };
    let weakened = Proof::new(Existing::Weakened(named), Regression::None, vec![]);
    for (tests_may_change, expected) in
        [(false, (EvidenceState::Failed, false)), (true, (EvidenceState::Passed, true))]
    {
        let mut bench = Bench::new(Contract { tests_may_change, ..UNATTENDED });
        bench.verify(State::Passed);
        assert_eq!(bench.submit_proved("fixed", Some(weakened.clone())), expected);
        assert_eq!(bench.0.evidence(bench.0.attempt(&run()), &seen("fixed")).state, expected.0);
    }
}

#[test]
fn approval_needs_the_owner_a_submission_and_current_evidence() {
    let approve = |observed| Command::Approve { attempt: run(), observed: seen(observed) };
    let mut bench = Bench::new(UNATTENDED);
    bench.verify(State::Passed);
    assert_eq!(
        bench.run(OWNER, approve("fixed")),
        Err(Refusal::Review(ReviewFault::NotSubmitted { id: run(), status: "active" }))
    );
    bench.submit("fixed");
    assert_eq!(
        bench.run(CODER, approve("fixed")),
        Err(Refusal::Session(SessionFault::NotOwner(Name(OWNER.into()))))
    );
    assert!(matches!(
        bench.run(OWNER, approve("edited")),
        Err(Refusal::Review(ReviewFault::NotVerified { .. }))
    ));
    bench.run(OWNER, approve("fixed")).unwrap();
    assert_eq!(
        bench.run(OWNER, Command::Reject { attempt: run() }),
        Err(Refusal::Review(ReviewFault::AlreadyReviewed { id: run(), review: "approved".into() }))
    );
}

#[test]
fn accepting_unverified_work_ends_the_attempt_and_never_makes_it_passed() {
    let accept =
        || Command::AcceptUnverified { attempt: run(), reason: "seen it".into(), observed: seen("fixed") };
    let mut bench = Bench::new(UNATTENDED);
    assert_eq!(bench.run(OWNER, accept()), Err(Refusal::Review(ReviewFault::NoSummary(run()))));
    bench.submit("fixed");
    bench.verify(State::Passed);
    bench.run(OWNER, accept()).unwrap();
    let attempt = bench.0.attempt(&run());
    assert_eq!(
        (attempt.unwrap().task_status(), bench.0.evidence(attempt, &seen("fixed")).state),
        (crate::world::board::Status::Completed, EvidenceState::Unbound)
    );
}

#[test]
fn background_work_loses_its_authority_when_the_attempt_changes() {
    let mut bench = Bench::new(Contract::default());
    bench.run(OWNER, Command::Intend(Intent::Prove)).unwrap();
    let intent = bench.0.last_intent;
    assert_eq!(bench.0.require_authority(intent), Ok(()));
    bench.submit("fixed");
    assert_eq!(bench.0.require_authority(intent), Err(Refusal::Revoked("the session's attempt has changed")));
}

#[test]
fn a_budget_has_its_notice_at_three_quarters_and_its_reserve_within_bounds() {
    let at = |ms| crate::base::aggregate::Timestamp(ms);
    for (budget_s, converge_s, reserve_s) in
        [(20, 10, 10), (100, 75, 85), (600, 450, 540), (3600, 2700, 3480)]
    {
        let bench = Bench::new(Contract { budget_ms: Some(budget_s * 1000), ..UNATTENDED });
        let attempt = bench.0.active().unwrap();
        let first = |pace| (0..).find(|second| attempt.pace(at(attempt.started.0 + second * 1000)) >= pace);
        assert_eq!([first(Pace::Converge), first(Pace::Reserve)], [Some(converge_s), Some(reserve_s)]);
    }
}
