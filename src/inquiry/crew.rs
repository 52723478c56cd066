//! The workers, each on a thread with its own scratch tree, started only when there is a run for it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;

use anyhow::{Context, Result};

use crate::lab::{Experiment, Lab, Outcome, Worker};

type Order = (Experiment, Arc<AtomicBool>);
type Reply = (usize, Result<(Outcome, PathBuf)>);

pub struct Crew {
    lab: Arc<Lab>,
    hands: Vec<Hand>,
    replies: (Sender<Reply>, Receiver<Reply>),
}

struct Hand {
    orders: Sender<Order>,
    thread: JoinHandle<()>,
    job: Option<Job>,
}

struct Job {
    experiment: Experiment,
    called_off: Arc<AtomicBool>,
    crowded: bool,
}

pub struct Finished {
    pub experiment: Experiment,
    pub outcome: Outcome,
    /// The scratch tree, which stays as the run left it until its worker gets another.
    pub root: PathBuf,
}

impl Crew {
    pub fn new(lab: Lab) -> Self {
        Self { lab: Arc::new(lab), hands: Vec::new(), replies: mpsc::channel() }
    }

    pub fn running(&self) -> impl Iterator<Item = &Experiment> {
        self.hands.iter().filter_map(|hand| Some(&hand.job.as_ref()?.experiment))
    }

    pub fn start(&mut self, experiment: Experiment) -> Result<()> {
        let crowded = self.running().next().is_some();
        self.hands.iter_mut().filter_map(|hand| hand.job.as_mut()).for_each(|job| job.crowded = true);
        // The newest worker is the one that has served short runs, and so the one that is warm.
        let index = self.hands.iter().rposition(|hand| hand.job.is_none()).unwrap_or_else(|| self.hire());
        let called_off = Arc::new(AtomicBool::new(false));
        self.hands[index]
            .orders
            .send((experiment.clone(), Arc::clone(&called_off)))
            .ok()
            .context("a worker stopped")?;
        self.hands[index].job = Some(Job { experiment, called_off, crowded });
        Ok(())
    }

    fn hire(&mut self) -> usize {
        let (index, lab, replies) = (self.hands.len(), Arc::clone(&self.lab), self.replies.0.clone());
        let (orders, inbox) = mpsc::channel::<Order>();
        let thread = std::thread::spawn(move || {
            let work = || -> Result<()> {
                let mut worker = Worker::new(&lab, index)?;
                for (experiment, called_off) in inbox {
                    let outcome = worker.run(&experiment, &called_off)?;
                    replies.send((index, Ok((outcome, worker.root().to_owned())))).ok();
                }
                Ok(())
            };
            let ending = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
                .unwrap_or_else(|_| anyhow::bail!("a worker panicked"));
            ending.unwrap_or_else(|error| drop(replies.send((index, Err(error)))));
        });
        self.hands.push(Hand { orders, thread, job: None });
        index
    }

    pub fn call_off(&self, is_wanted: impl Fn(&Experiment) -> bool) {
        let unwanted = self.hands.iter().filter_map(|hand| hand.job.as_ref()).filter(|job| !is_wanted(&job.experiment));
        unwanted.for_each(|job| job.called_off.store(true, Ordering::Relaxed));
    }

    /// Waits for any run to end.
    pub fn next_finished(&mut self) -> Result<Finished> {
        anyhow::ensure!(self.running().next().is_some(), "the judge is waiting for a run that nobody started");
        let (index, reply) = self.replies.1.recv()?;
        let job = self.hands[index].job.take().context("a worker answered with no job")?;
        let (outcome, root) = reply?;
        Ok(Finished { experiment: job.experiment, outcome: Outcome { crowded: job.crowded, ..outcome }, root })
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.call_off(|_| false);
        for Hand { orders, thread, .. } in self.hands.drain(..) {
            drop(orders);
            thread.join().ok();
        }
    }
}
