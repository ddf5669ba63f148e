//! The runs that settle which ignored files a candidate borrows.

use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::borrowing::{Gains, Lending, Results, Search};
use marina_engine::evidence::proof::Role;
use marina_engine::evidence::subject::Loan;
use marina_engine::evidence::verdict::{CheckResult, State};
use marina_engine::project::source::Capture;
use marina_engine::session::Body;

use super::attempt_start;
use super::request::OpenVerification;
use super::trials::{Trials, read_cases};
use crate::context::Scope;
use crate::runtime::seams::{Cancel, Sites};

/// One candidate, and what it has been lent so far.
pub(super) struct Borrower<'a> {
    request: &'a OpenVerification,
    capture: &'a Capture,
    changed: &'a [String],
    /// The loan of the session's last candidate.
    earlier: Loan,
    pub(super) loan: Loan,
}

/// What [`Borrower::inquire`] found, where ignored files make a difference.
pub(super) struct Findings {
    pub(super) is_lent_more: bool,
    /// How the checks went among all of them.
    pub(super) with_all: Results,
}

impl<'a> Borrower<'a> {
    pub(super) async fn new(
        request: &'a OpenVerification,
        capture: &'a Capture,
        changed: &'a [String],
    ) -> Result<Self, Refusal> {
        let scope = request.scope();
        let base = match attempt_start(scope) {
            Some(start) => Some(start),
            None => scope.in_folder(|folder| folder.trees().head_tree()).await?,
        };
        let earlier = scope.read(|session| {
            session.artifacts().iter().rev().find_map(|artifact| match &artifact.body {
                Body::Verification(report) => report.subject.loan().cloned(),
                _ => None,
            })
        });
        let earlier = earlier.unwrap_or_default();
        Ok(Self { request, capture, changed, loan: Loan::renewed(&earlier, base), earlier })
    }

    /// For the copy whose checks give the verdict.
    pub(super) async fn lending(&mut self) -> Result<Lending, Refusal> {
        let own = if self.loan.files.is_empty() { Vec::new() } else { self.own_files().await? };
        self.loan.files.retain(|file| !own.contains(file));
        Ok(self.lending_with(&[], &own))
    }

    /// After the request's checks have run: finds the ignored files that they lacked, and lends those that the base needs.
    pub(super) async fn inquire(&mut self) -> Result<Option<Findings>, Refusal> {
        let is_broken = |result: &CheckResult| result.verdict().state == State::Error;
        if self.request.read(|own| own.results().iter().any(is_broken)) {
            return Ok(None);
        }
        let first = self.results().await?;
        if first.is_flawless() {
            return Ok(None);
        }
        let capture = self.capture.clone();
        let lendable =
            self.request.scope().in_folder(move |folder| folder.sites().lendable(&capture)).await?;
        let own = self.own_files().await?;
        let is_lacking = |file: &&String| own.contains(file) || !self.loan.lends(file);
        let lacking: Vec<String> = lendable.iter().filter(is_lacking).cloned().collect();
        if lacking.is_empty() {
            return Ok(None);
        }

        let with_all = self.try_candidate(&first, &lacking, &own).await?;
        let gains = first.gains_in(&with_all);
        // A test may pass only because it ran without the others.
        if gains.is_empty() || with_all.is_narrowed() && self.is_enough(&first, &gains, &[], &own).await? {
            return Ok(None);
        }
        let suspicion = |file: &str| {
            let is_suspect = first.mentions(file) || self.earlier.lends(file) || self.earlier.refuses(file);
            if own.iter().any(|own| own == file) { 2 } else { u8::from(is_suspect) }
        };
        let mut search = Search::new(lacking, suspicion);
        while let Some(files) = search.next_trial() {
            search.learn(self.is_enough(&first, &gains, &files, &own).await?);
        }
        let [granted, refused] = self.ask_the_base(&first, search.into_needed(), &own).await?;
        self.loan.settle(&granted, &refused, &lendable);
        Ok(Some(Findings { is_lent_more: !granted.is_empty(), with_all }))
    }

    /// The results of the request's own checks.
    pub(super) async fn results(&self) -> Result<Results, Refusal> {
        read(self.request.scope(), &self.request.read(|own| own.results().to_vec())).await
    }

    /// Parts the files of the `needed` groups into those that the base needs too, and the others.
    async fn ask_the_base(
        &self,
        first: &Results,
        needed: Vec<Vec<String>>,
        own: &[String],
    ) -> Result<[Vec<String>; 2], Refusal> {
        let is_refused = |file: &String| {
            own.contains(file) || self.earlier.base == self.loan.base && self.earlier.refuses(file)
        };
        let (refused, open): (Vec<_>, Vec<_>) =
            needed.into_iter().partition(|group| group.iter().all(is_refused));
        let (mut granted, mut refused) = (Vec::new(), refused.concat());
        if !open.is_empty() {
            let with_all = self.try_base(first, own).await?;
            for group in open {
                let without = self.try_base(first, &[own, &group].concat()).await?;
                if without.misses(&group, &with_all) { &mut granted } else { &mut refused }.extend(group);
            }
        }
        Ok([granted, refused])
    }

    async fn is_enough(
        &self,
        first: &Results,
        wanted: &Gains,
        files: &[String],
        own: &[String],
    ) -> Result<bool, Refusal> {
        Ok(first.gains_in(&self.try_candidate(first, files, own).await?).includes(wanted))
    }

    /// Runs again what went wrong in `first`, with `files` as well as the loan.
    async fn try_candidate(
        &self,
        first: &Results,
        files: &[String],
        own: &[String],
    ) -> Result<Results, Refusal> {
        let (capture, lending) = (self.capture.clone(), self.lending_with(files, own));
        let choose = |plan| first.flawed_among(plan).into_iter().map(|check| first.narrow(check)).collect();
        let copy = move |sites: &dyn Sites, cancel: &Cancel| sites.copy_candidate(&capture, &lending, cancel);
        let ran = self.trials(&[]).run_in_copy(Role::Lent, copy, choose).await?;
        read(self.request.scope(), &ran.unwrap_or_default()).await
    }

    /// The base's tests are not the candidate's, so its checks run whole.
    async fn try_base(&self, first: &Results, withheld: &[String]) -> Result<Results, Refusal> {
        let Some(base) = &self.loan.base else { return Ok(Results::default()) };
        let ran = self.trials(withheld).run(Role::Base, base, |plan| first.flawed_among(plan)).await?;
        read(self.request.scope(), &ran.unwrap_or_default()).await
    }

    fn trials<'t>(&'t self, withheld: &'t [String]) -> Trials<'t> {
        let OpenVerification { permit, order, .. } = self.request;
        Trials { permit, order, changed: self.changed, withheld, request: Some(self.request) }
    }

    fn lending_with(&self, files: &[String], own: &[String]) -> Lending {
        Lending {
            dependencies: !self.request.order.options.dependencies.installs(),
            files: [&self.loan.files, files].concat(),
            withheld: own.iter().filter(|file| !files.contains(file)).cloned().collect(),
        }
    }

    /// The ignored files that the attempt wrote.
    async fn own_files(&self) -> Result<Vec<String>, Refusal> {
        let scope = self.request.scope();
        let Some(attempt) = scope.active_attempt() else { return Ok(Vec::new()) };
        Ok(scope.own_ignored_files(&attempt, &scope.snapshot().await?).await?.into_keys().collect())
    }
}

async fn read(scope: &Scope, checks: &[CheckResult]) -> Result<Results, Refusal> {
    let mut results = Results::default();
    for result in checks {
        let cases = read_cases(scope, result).await?;
        results.add(result, cases, &scope.shared().load_text(&result.output).await?);
    }
    Ok(results)
}
