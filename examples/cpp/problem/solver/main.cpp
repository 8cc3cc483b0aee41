// The starting solver: simulated annealing that reverses stretches of the tour. It runs in a sandbox.
// It reads the instance on stdin and prints each better solution as a line of JSON. The last one is scored.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <random>
#include <vector>

#include "json.hpp"

constexpr int NEIGHBOURS = 10;

// The tuner may change any constant marked like these. They are poor guesses, so it has something to find.
constexpr double START_TEMPERATURE = 50.0;  // tune: 1..50 log
constexpr double COOLING = 0.1;             // tune: 0.001..0.1 log (the last temperature over the first)

struct Search {
    std::vector<std::vector<double>> distance;
    std::vector<std::vector<int>> nearest;
    std::vector<int> tour, position;
    std::mt19937 rng;

    Search(const std::vector<Json>& stops, unsigned seed) : tour(stops.size()), rng(seed) {
        std::iota(tour.begin(), tour.end(), 0);
        position = tour;
        for (const Json& from : stops) {
            std::vector<double> row;
            for (const Json& to : stops)
                row.push_back(std::hypot(from.items[0].number - to.items[0].number,
                                         from.items[1].number - to.items[1].number));
            std::vector<int> order = tour;
            std::sort(order.begin(), order.end(), [&](int a, int b) { return row[a] < row[b]; });
            nearest.emplace_back(order.begin() + 1, order.begin() + std::min<size_t>(NEIGHBOURS + 1, order.size()));
            distance.push_back(row);
        }
    }

    // Perhaps joins a stop to one of its neighbours. Returns the change in the tour's length.
    double try_reversal(double temperature) {
        int size = tour.size(), here = rng() % size;
        const std::vector<int>& neighbours = nearest[tour[here]];
        int there = position[neighbours[rng() % neighbours.size()]];
        int first = std::min(here, there), last = std::max(here, there);
        int a = tour[first], b = tour[first + 1], c = tour[last], d = tour[(last + 1) % size];
        double change = distance[a][c] + distance[b][d] - distance[a][b] - distance[c][d];
        if (change > -temperature * std::log((rng() + 1.0) / 4294967296.0)) return 0;
        std::reverse(tour.begin() + first + 1, tour.begin() + last + 1);
        for (int index = first + 1; index <= last; ++index) position[tour[index]] = index;
        return change;
    }
};

void print(const std::vector<int>& tour) {
    for (size_t index = 0; index < tour.size(); ++index) std::cout << (index ? ',' : '[') << tour[index];
    std::cout << ']' << std::endl;  // endl flushes: an answer counts only once it has left the program
}

int main() {
    using Clock = std::chrono::steady_clock;
    const auto started = Clock::now();
    std::ios::sync_with_stdio(false);
    const char *seconds = std::getenv("LOOP_SECONDS"), *seed = std::getenv("LOOP_SEED");
    const std::chrono::duration<double> allowed(0.8 * (seconds ? std::atof(seconds) : 1));
    Search search(read_json(std::cin).at("stops").items, seed ? std::atoi(seed) : 0);

    print(search.tour);  // something feasible at once: a cell with no answer fails
    double change = 0, best_change = 0;
    long iterations = 0, improvements = 0;
    for (double progress; (progress = (Clock::now() - started) / allowed) < 1; iterations += 5000) {
        double temperature = START_TEMPERATURE * std::pow(COOLING, progress);
        for (int step = 0; step < 5000; ++step) change += search.try_reversal(temperature);
        if (change < best_change) {
            best_change = change;
            ++improvements;
            print(search.tour);
        }
    }
    // Counters are shown to you and to models, and never scored.
    std::cerr << "{\"iterations\": " << iterations << ", \"improvements\": " << improvements << "}\n";
}
