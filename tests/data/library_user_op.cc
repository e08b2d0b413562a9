// Computes its op's name with the parts of the standard library that need a
// new glibc or libstdc++, and with a shared library of its own.

#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "tensorflow/c/ops.h"

extern "C" int Answer();

namespace {

std::string Name() {
  auto text = std::make_shared<std::ostringstream>();
  std::mutex mutex;
  std::condition_variable written;
  std::unique_lock lock(mutex);
  std::thread writer([text, &mutex, &written] {
    const std::lock_guard guard(mutex);
    *text << "Answer" << Answer();
    written.notify_one();
  });
  written.wait(lock, [&] { return !text->str().empty(); });
  writer.join();
  try {
    std::async([] { throw std::runtime_error("Caught"); }).get();
  } catch (const std::exception& error) {
    *text << error.what();
  }
  return text->str();
}

const bool registered = [] {
  TF_Status* status = TF_NewStatus();
  TF_RegisterOpDefinition(TF_NewOpDefinitionBuilder(Name().c_str()), status);
  TF_DeleteStatus(status);
  return true;
}();

}  // namespace
