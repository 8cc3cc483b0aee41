//! The starting solver: simulated annealing that reverses stretches of the tour. It runs in a sandbox.
//! It reads the instance on stdin and prints each better solution as a line of JSON. The last one is scored.

mod json;

use json::Json;
use std::io::Read;
use std::time::Instant;

const NEIGHBOURS: usize = 10;

// The tuner may change any constant marked like these. They are poor guesses, so it has something to find.
const START_TEMPERATURE: f64 = 50.0; // tune: 1..50 log
const COOLING: f64 = 0.1; // tune: 0.001..0.1 log (the last temperature over the first)

struct Search {
    distance: Vec<Vec<f64>>,
    nearest: Vec<Vec<usize>>,
    tour: Vec<usize>,
    position: Vec<usize>,
    random_state: u64,
}

impl Search {
    fn new(stops: &[Json], seed: u64) -> Search {
        let points: Vec<_> = stops.iter().map(|stop| (stop.items()[0].number(), stop.items()[1].number())).collect();
        let row = |(x, y): &(f64, f64)| points.iter().map(|to| (x - to.0).hypot(y - to.1)).collect();
        let distance: Vec<Vec<f64>> = points.iter().map(row).collect();
        let tour: Vec<usize> = (0..points.len()).collect();
        let closest = |row: &Vec<f64>| {
            let mut order = tour.clone();
            order.sort_by(|&a, &b| row[a].total_cmp(&row[b]));
            order.into_iter().skip(1).take(NEIGHBOURS).collect()
        };
        let nearest = distance.iter().map(closest).collect();
        Search { distance, nearest, position: tour.clone(), tour, random_state: seed }
    }

    /// A number from 0 up to 1, from a linear congruential generator with Knuth's constants.
    fn random(&mut self) -> f64 {
        self.random_state = self.random_state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.random_state >> 32) as f64 / 4294967296.0
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.random() * limit as f64) as usize
    }

    /// Perhaps joins a stop to one of its neighbours. Returns the change in the tour's length.
    fn try_reversal(&mut self, temperature: f64) -> f64 {
        let size = self.tour.len();
        let (here, rank) = (self.below(size), self.below(self.nearest[0].len()));
        let there = self.position[self.nearest[self.tour[here]][rank]];
        let (first, last) = (here.min(there), here.max(there));
        let [a, b, c, d] = [first, first + 1, last, (last + 1) % size].map(|index| self.tour[index]);
        let change = self.distance[a][c] + self.distance[b][d] - self.distance[a][b] - self.distance[c][d];
        if change > -temperature * (1.0 - self.random()).ln() {
            return 0.0;
        }
        self.tour[first + 1..=last].reverse();
        for index in first + 1..=last {
            self.position[self.tour[index]] = index;
        }
        change
    }
}

fn variable(name: &str, default: f64) -> f64 {
    std::env::var(name).ok().and_then(|text| text.parse().ok()).unwrap_or(default)
}

fn main() {
    let (started, allowed) = (Instant::now(), 0.8 * variable("LOOP_SECONDS", 1.0));
    let mut input = String::new();
    std::io::stdin().read_to_string(&mut input).expect("stdin cannot be read");
    let instance = Json::parse(&input);
    let mut search = Search::new(instance.at("stops").items(), variable("LOOP_SEED", 0.0) as u64);

    println!("{:?}", search.tour); // something feasible at once: a cell with no answer fails
    let (mut change, mut best_change) = (0.0, 0.0);
    let (mut iterations, mut improvements) = (0u64, 0u64);
    loop {
        let progress = started.elapsed().as_secs_f64() / allowed;
        if progress >= 1.0 {
            break;
        }
        let temperature = START_TEMPERATURE * COOLING.powf(progress);
        for _ in 0..5000 {
            change += search.try_reversal(temperature);
        }
        iterations += 5000;
        if change < best_change {
            best_change = change;
            improvements += 1;
            println!("{:?}", search.tour);
        }
    }
    // Counters are shown to you and to models, and never scored.
    eprintln!("{{\"iterations\": {iterations}, \"improvements\": {improvements}}}");
}
