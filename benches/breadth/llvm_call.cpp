// The peer of examples/time_call/sample.rs: the same calls on LLVM's library, printing the seconds taken.
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/ProfileData/SampleProfReader.h"
#include "llvm/ProfileData/SampleProfWriter.h"
#include "llvm/Support/VirtualFileSystem.h"

#include <chrono>
#include <fstream>
#include <iostream>

using namespace llvm;
using namespace llvm::sampleprof;

static LLVMContext context;

static void require(bool holds) {
  if (!holds)
    std::_Exit(1);
}

// The reader is never freed, since profiles point into it.
static SampleProfileReader &read(StringRef path, const Module *module = nullptr) {
  auto reader = SampleProfileReader::create(path, context, *vfs::getRealFileSystem());
  require(bool(reader));
  (*reader)->setModule(module);
  require(!(*reader)->read());
  return *reader->release();
}

template <typename Call> [[noreturn]] static void report(Call call) {
  using Clock = std::chrono::steady_clock;
  auto start = Clock::now();
  call();
  std::cout << std::chrono::duration<double>(Clock::now() - start).count() << std::endl;
  std::_Exit(0);
}

int main(int count, char **words) {
  require(count > 2);
  StringRef call = words[1], path = words[2];
  if (call == "read")
    report([&] { read(path); });
  if (call == "write") {
    auto &profiles = read(path).getProfiles();
    auto writer = SampleProfileWriter::create("out", SPF_Ext_Binary);
    report([&] { require(writer && !(*writer)->write(profiles)); });
  }
  if (call == "merge") {
    SampleProfileMap sum;
    report([&] {
      for (char *input : ArrayRef(words + 2, words + count))
        for (auto &[hash, samples] : read(input).getProfiles())
          sum[samples.getContext()].merge(samples);
    });
  }
  require(call == "load-module" && count == 5);
  Module module("module", context);
  std::ifstream names(words[3]);
  for (std::string name; names >> name;)
    module.getOrInsertFunction(name, Type::getVoidTy(context));
  report([&] {
    auto &reader = read(path, &module);
    require(count_if(module, [&](auto &function) { return reader.getSamplesFor(function); }) == atoi(words[4]));
  });
}
