// Times LLVM's inference and ext-TSP on the graphs of main.rs, and prints their results.
// Input, per function: "BLOCKS EDGES", then "size count is_known estimate" and "from to count" lines.
// Output: two lines of seconds, then per function its inferred block counts and its order.
#include "llvm/Transforms/Utils/CodeLayout.h"
#include "llvm/Transforms/Utils/SampleProfileInference.h"

#include <chrono>
#include <iostream>

struct Function {
  std::vector<uint64_t> sizes, counts, order;
  std::vector<llvm::codelayout::EdgeCount> edges;
  llvm::FlowFunction flow;
};

template <typename Work> void time(std::vector<Function> &functions, Work work) {
  auto start = std::chrono::steady_clock::now();
  for (auto &function : functions)
    work(function);
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n';
}

int main() {
  std::vector<Function> functions;
  for (size_t blocks, edges; std::cin >> blocks >> edges;) {
    auto &f = functions.emplace_back();
    f.sizes.resize(blocks), f.counts.resize(blocks), f.flow.Blocks.resize(blocks);
    f.edges.resize(edges), f.flow.Jumps.resize(edges);
    for (size_t i = 0; i < blocks; ++i) {
      bool is_known;
      std::cin >> f.sizes[i] >> f.counts[i] >> is_known >> f.flow.Blocks[i].Weight;
      f.flow.Blocks[i].Index = i, f.flow.Blocks[i].HasUnknownWeight = !is_known;
    }
    for (size_t i = 0; i < edges; ++i) {
      auto &jump = f.flow.Jumps[i];
      std::cin >> jump.Source >> jump.Target >> f.edges[i].count;
      f.edges[i].src = jump.Source, f.edges[i].dst = jump.Target;
      f.flow.Blocks[jump.Source].SuccJumps.push_back(&jump);
      f.flow.Blocks[jump.Target].PredJumps.push_back(&jump);
    }
  }

  // LLVM's own costs, without the passes that follow its min-cost flow.
  llvm::ProfiParams costs;
  costs.CostBlockInc = 10, costs.CostBlockDec = 20, costs.CostBlockZeroInc = 11;
  costs.CostBlockEntryInc = 40, costs.CostBlockEntryDec = 10;
  time(functions, [&](Function &f) { llvm::applyFlowInference(costs, f.flow); });
  time(functions, [](Function &f) { f.order = llvm::codelayout::computeExtTspLayout(f.sizes, f.counts, f.edges); });
  for (auto &f : functions) {
    for (auto &block : f.flow.Blocks)
      std::cout << block.Flow << ' ';
    std::cout << '\n';
    for (uint64_t block : f.order)
      std::cout << block << ' ';
    std::cout << '\n';
  }
}
