//! The proof of a submission: makes the runs that the engine's comparison asks for.

use std::collections::BTreeMap;

use marina_engine::base::ids::ArtifactId;
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::decode;
use marina_engine::evidence::baseline::Key;
use marina_engine::evidence::comparison::{self, Comparison, Given, Next};
use marina_engine::evidence::edits::{Edits, Graft, file_of, text_of_test};
use marina_engine::evidence::findings::{Finding, Flaw};
use marina_engine::evidence::inspection::{Inspection, is_source};
use marina_engine::evidence::named::Named;
use marina_engine::evidence::order::Target;
use marina_engine::evidence::proof::{Existing, Proof, Regression, Role, Trial, Variants};
use marina_engine::evidence::run::{Extent, Run};
use marina_engine::evidence::subject::Subject;
use marina_engine::evidence::uncleared::Ignored;
use marina_engine::evidence::verdict::{CheckResult, Report, State};
use marina_engine::project::check::{CaseOutcome, Check, CheckKind, NotReady, Origin};
use marina_engine::project::source::TreeId;
use marina_engine::session::{Attempt, Body, Intent, Kind};

use super::trials::{Trials, differences, is_missing, read_run};
use super::{changed_paths, changes, free_slot, inspecting, mutants, take_slot};
use crate::context::{Scope, produced};
use crate::evidence::uncleared;
use crate::runtime::seams::Folder;

/// The work that a proof is about.
struct Submission<'a> {
    report: &'a Report,
    now: TreeId,
    run: Run,
    /// Ignored files that this attempt wrote, or an uncleared one before it.
    ignored: BTreeMap<String, Ignored>,
    /// A strict proof takes no test on trust.
    is_strict: bool,
}

/// For the verification `receipt`, which has no new failure: against the attempt's own start, and against
/// the folder as it was before any uncleared attempt. Nothing is run or recorded unless there is cause.
pub(crate) async fn prove(
    scope: &Scope,
    attempt: &Attempt,
    receipt: &ArtifactId,
    report: &Report,
) -> Result<Proof, Refusal> {
    let edited = Named::new(scope.in_folder(|folder| Ok(folder.files().edited_packages())).await?);
    if edited.total > 0 {
        return Ok(Proof::new(Existing::PackagesEdited(edited), Regression::None, Vec::new()));
    }
    let now = match &report.subject {
        Subject::Live(tree) => tree.clone(),
        _ => scope.snapshot().await?,
    };
    let (ignored, given) = (scope.own_ignored_files(attempt, &now).await?, &attempt.assignment);
    let submission = Submission {
        report,
        now,
        run: tests_of(scope, &report.checks).await?,
        ignored,
        is_strict: given.contract.is_strict,
    };
    let (mut comparisons, mut findings, mut own) = (Vec::new(), Vec::new(), None);
    let coverage = inspecting::read_coverage(scope, &report.checks).await?;
    let earlier = given.inherited.start.iter().map(|start| (start, given.inherited.had_no_checks));
    let starts: Vec<_> = [(&given.base, given.recipe.is_none())].into_iter().chain(earlier).collect();
    for (start, had_no_checks) in starts {
        let Submission { now, run, ignored, .. } = &submission;
        let (trees, written) = ([start.clone(), now.clone()], ignored.keys().cloned().collect());
        let (variants, edits) = differences(scope, &report.order, trees, written).await?;
        let inspection = inspecting::inspect(scope, variants.clone(), now.clone()).await?;
        let skips = inspecting::new_skips(scope, &edits, run, start).await?;
        let found = [inspection.misdeeds(&coverage), skips].concat();
        findings.extend(found.into_iter().filter(|finding| !findings.contains(finding)).collect::<Vec<_>>());
        if own.is_none() {
            findings.extend(inspection.untested(&coverage));
            findings.extend(inspecting::dropped_tests(scope, attempt, &edits, run).await?);
            let added = run.with(CaseOutcome::Passed).filter(|id| edits.added(id)).cloned();
            own = Some((inspection, added.collect::<Vec<_>>()));
        }
        match submission.compare_with(scope, start, had_no_checks, (variants, edits)).await? {
            Ok(comparison) => comparisons.extend(comparison),
            Err(settled) => return Ok(settled),
        }
    }
    // Other checks never had the ignored files.
    let may_rely = report.order.target == Target::Live && !submission.ignored.is_empty();
    let (inspection, added) = own.unwrap_or_default();
    findings.sort_by_key(|own| attempt.excuses(own.flaw));
    findings.truncate(limits::FINDINGS);
    let inspected = |proof: Proof| Proof { reached: Some(inspection.reached(&coverage)), findings, ..proof };
    let is_strict = given.contract.is_strict && inspection.changes_source();
    if comparisons.is_empty() && !may_rely && !is_strict {
        return Ok(Proof {
            fixed: submission.fixed(scope, &given.base, &[]).await?,
            ..inspected(Proof::untouched())
        });
    }
    let inspection = &inspection;
    let changed = changes(scope, given.base.clone(), submission.now.clone()).await?;
    let (changed, withheld) =
        (changed_paths(scope, Some(&changed)).await?, uncleared::created(&submission.ignored));
    let id = scope.shared().new_artifact_id(Kind::Proof);
    take_slot(scope, &id).await?;
    let proved = scope.perform(Intent::Prove, |permit| async move {
        let (order, changed, withheld) = (&report.order, &changed, &withheld);
        let trials = Trials { permit: &permit, order, changed, withheld, request: None };
        let mut prover = Prover { submission: &submission, trials, made: Vec::new() };
        let mut proof = Proof::untouched();
        if may_rely {
            proof.relies_on = prover.needed_ignored_files().await?;
        }
        let mut notices = Vec::new();
        for comparison in comparisons {
            if !matches!(proof.existing_tests, Existing::Weakened(_)) {
                let mut shown = prover.carry_out(comparison).await?;
                shown.findings.retain(|notice| !notices.contains(notice));
                notices.append(&mut shown.findings);
                proof = proof.and(shown);
            }
        }
        let mut proof = inspected(proof);
        proof.findings.extend(notices);
        // The verdict is withheld either way, but nobody is accused of what an upgrade may have done.
        if let Existing::Weakened(tests) = &proof.existing_tests
            && !proof.paths.is_empty()
            && inspecting::changes_a_version(scope, given.base.clone(), submission.now.clone()).await?
        {
            let reason = format!(
                "{tests} changed along with a dependency's version, and only the new one is installed"
            );
            proof.existing_tests = Existing::Unavailable { reason };
        }
        let old_linter = prover.made.iter().flat_map(|trial| &trial.checks).find(|result| is_missing(result));
        proof.findings.extend(old_linter.map(|old| Finding {
            flaw: Flaw::ReplacedLinter,
            place: format!("`{}`", old.check),
            text: "was changed, and its old linter is not installed, so only the new one has run".to_owned(),
        }));
        // A verdict that is withheld already needs no more runs.
        let is_open = proof.findings.iter().all(|own| attempt.excuses(own.flaw))
            && (given.contract.tests_may_change || !matches!(proof.existing_tests, Existing::Weakened(_)));
        if is_strict && is_open {
            prover.be_strict(&mut proof, &given.base, inspection, added).await?;
        }
        proof.fixed = submission.fixed(scope, &given.base, &prover.made).await?;
        let body =
            Body::Proof { receipt: receipt.clone(), proof: Box::new(proof.clone()), trials: prover.made };
        Ok((produced(id, body).0, proof))
    });
    let proved = proved.await;
    free_slot(scope).await.and(proved)
}

/// The errors of a type checker that Marina added are no tests of the project's.
async fn tests_of(scope: &Scope, checks: &[CheckResult]) -> Result<Run, Refusal> {
    let own: Vec<_> = checks.iter().filter(|result| result.check.origin != Origin::Added).collect();
    read_run(scope, own).await
}

impl Submission<'_> {
    /// `None` if there is no cause to compare, and the proof itself if no run could change it.
    async fn compare_with(
        &self,
        scope: &Scope,
        start: &TreeId,
        had_no_checks: bool,
        (variants, edits): (Variants, Edits),
    ) -> Result<Result<Option<Comparison>, Proof>, Refusal> {
        let (Self { now, run, ignored, .. }, order) = (self, &self.report.order);
        // No checkpoint has an ignored test as it was, so nothing can show that the change to it was fair.
        let lost = variants.ignored.iter().filter(|path| ignored.get(*path) == Some(&Ignored::Edited));
        let lost = Named::new(lost.cloned());
        if lost.total > 0 {
            let paths = [variants.changed_tests, variants.changed_configuration].concat();
            return Ok(Err(Proof::new(Existing::Weakened(lost), Regression::Unavailable, paths)));
        }
        let baseline = self.baseline(scope, start).await?;
        let is_as_it_was = start == now && ignored.is_empty();
        if is_as_it_was || !comparison::is_needed(&variants, run, baseline.as_ref()) {
            return Ok(Ok(None));
        }
        let is_partial = matches!(order.target, Target::Delivery { .. });
        let (start, now, submitted) = (start.clone(), now.clone(), run.clone());
        let trees = [start.clone(), variants.early.clone(), now.clone()];
        let upgraded = if baseline.is_none() && !self.is_strict {
            inspecting::upgraded_package(scope, trees).await?
        } else {
            None
        };
        let given =
            Given { start, now, submitted, had_no_checks, variants, edits, baseline, is_partial, upgraded };
        Ok(Ok(Some(Comparison::new(given))))
    }

    /// The passing tests that were seen to fail on the source of `start`.
    async fn fixed(&self, scope: &Scope, start: &TreeId, trials: &[Trial]) -> Result<Vec<String>, Refusal> {
        let mended = self.baseline(scope, start).await?.map(|then| self.run.mended_since(&then));
        let early =
            trials.iter().filter(|trial| trial.role == Role::Early).take(1).flat_map(|trial| &trial.checks);
        let early: Vec<_> = early.flat_map(|result| &result.failing).collect();
        let is_fixed = |id: &&String| early.contains(id) || mended.iter().flatten().any(|own| own == *id);
        // Some tests fail in every copy.
        let control =
            trials.iter().filter(|trial| trial.role == Role::Control).flat_map(|trial| &trial.checks);
        let fails_anyway = |id: &String| control.clone().any(|result| result.failing.contains(id));
        let fixed = self.run.with(CaseOutcome::Passed).filter(is_fixed).filter(|id| !fails_anyway(id));
        Ok(fixed.take(limits::NAMED_FAILURES).cloned().collect())
    }

    /// A whole run of `start`, if there has been one.
    async fn baseline(&self, scope: &Scope, start: &TreeId) -> Result<Option<Run>, Refusal> {
        let key = Key::new(start.clone(), &self.report.order, self.report.venue.image.clone());
        match scope.baselines().await?.read(|all| all.find(&key, &self.report.checks).cloned()) {
            Some(known) => tests_of(scope, &known.checks).await.map(Some),
            None => Ok(None),
        }
    }
}

struct Prover<'a> {
    submission: &'a Submission<'a>,
    trials: Trials<'a>,
    made: Vec<Trial>,
}

impl Prover<'_> {
    async fn carry_out(&mut self, mut comparison: Comparison) -> Result<Proof, Refusal> {
        loop {
            match comparison.next_step() {
                Next::Done(proof) => return Ok(proof),
                Next::Run { role, tree, grafts, extent } => {
                    let tree = if grafts.is_empty() { tree } else { self.grafted(tree, grafts).await? };
                    let withheld = self.trials.withheld.to_vec();
                    let run = self.trial(role, &tree, &extent, comparison.runs_tools(), &withheld).await?;
                    comparison.take(run);
                }
            }
        }
    }

    /// Adds what a strict proof finds. `added` are the passing tests that the change wrote.
    async fn be_strict(
        &mut self,
        proof: &mut Proof,
        start: &TreeId,
        inspection: &Inspection,
        added: Vec<String>,
    ) -> Result<(), Refusal> {
        let (submission, scope) = (self.submission, &self.trials.permit.scope);
        let at_start = match submission.baseline(scope, start).await? {
            Some(run) => run,
            None => self
                .trial(Role::Start, start, &Extent::Everything, false, self.trials.withheld)
                .await?
                .unwrap_or_default(),
        };
        let mut showing = submission.run.mended_since(&at_start);
        let of_change = |flaw, text: &str| Finding { flaw, place: String::new(), text: text.to_owned() };
        if proof.regression == Regression::FailsBefore {
            showing.extend(added);
        } else if showing.is_empty() {
            proof
                .findings
                .push(of_change(Flaw::Unshown, "no test fails without the change and passes with it"));
        }
        let now = submission.now.clone();
        let texts = scope.in_folder(move |folder| {
            showing.retain(|id| is_source(file_of(id)));
            let files = folder
                .trees()
                .files_at(&now, &showing.iter().map(|id| file_of(id).to_owned()).collect::<Vec<_>>())?;
            let text = |(id, file): (String, Option<Vec<u8>>)| {
                text_of_test(&decode(&file?), &id).map(|text| (id, text))
            };
            Ok(showing.into_iter().zip(files).filter_map(text).collect::<Vec<_>>())
        });
        proof.findings.extend(inspection.fitted_to(&texts.await?));
        match mutants::try_all(&self.trials, inspection, &submission.now, None).await? {
            Ok(mutants) => {
                proof.findings.extend(mutants.survivors.iter().cloned());
                proof.mutants = Some(mutants);
            }
            Err(NotReady(why)) => proof
                .findings
                .push(of_change(Flaw::Unshown, &format!("no small fault could be tried: {why}"))),
        }
        Ok(())
    }

    async fn grafted(&self, tree: TreeId, grafts: Vec<Graft>) -> Result<TreeId, Refusal> {
        let apply = move |folder: &dyn Folder| {
            let paths: Vec<String> = grafts.iter().map(|graft| graft.path.clone()).collect();
            let files = grafts.iter().zip(folder.trees().files_at(&tree, &paths)?).map(|(graft, file)| {
                let grafted = file.map(|bytes| graft.apply(&String::from_utf8_lossy(&bytes)).into_bytes());
                (graft.path.clone(), grafted)
            });
            folder.trees().with_files(&tree, files.collect())
        };
        self.trials.permit.scope.in_folder(apply).await
    }

    /// The ignored files that were written, if a test passes in a copy with them and not in one without.
    async fn needed_ignored_files(&mut self) -> Result<Vec<String>, Refusal> {
        let Submission { now, run, ignored, .. } = self.submission;
        let files: Vec<String> = ignored.keys().cloned().collect();
        let Ok(bare) = self.trial(Role::Bare, now, &Extent::Everything, true, &files).await? else {
            return Ok(files);
        };
        let lost = comparison::lost_in(&bare, run);
        if lost.is_empty() {
            return Ok(Vec::new());
        }
        let lent = self.trial(Role::Control, now, &Extent::of(lost.clone(), []), false, &[]).await?;
        let is_the_copy_to_blame = lent.is_ok_and(|lent| lost.is_subset(&comparison::lost_in(&lent, run)));
        Ok(if is_the_copy_to_blame { Vec::new() } else { files })
    }

    async fn trial(
        &mut self,
        role: Role,
        tree: &TreeId,
        extent: &Extent,
        with_tools: bool,
        withheld: &[String],
    ) -> Result<Result<Run, NotReady>, Refusal> {
        let submitted = &self.submission.run;
        let choose = |plan: Vec<Check>| extent.select(plan, with_tools, submitted);
        let checks = match (Trials { withheld, ..self.trials }).run(role, tree, choose).await? {
            Ok(checks) => checks,
            Err(not_ready) => return Ok(Err(not_ready)),
        };
        let is_linted =
            |own: &CheckResult| own.check.kind == CheckKind::Lint && own.verdict().state == State::Passed;
        if let Some(missing) = checks.iter().find(|result| is_missing(result))
            && !(matches!(role, Role::Kept | Role::Start)
                && self.submission.report.checks.iter().any(is_linted))
        {
            return Ok(Err(NotReady(missing.verdict().reason)));
        }
        let run = tests_of(&self.trials.permit.scope, &checks).await?;
        self.made.push(Trial { role, checks });
        Ok(Ok(run))
    }
}
