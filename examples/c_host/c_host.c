// Runs a custom op with no Python: alone, and inside a SavedModel.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

static const char kUsage[] =
    "usage: c_host [--model-only | --op NAME] LIBRARY MODEL NUMBER...\n"
    "  LIBRARY  the path of _zero_out_ops.so, or - if the op is there already\n"
    "  MODEL    the folder that save_model.py wrote\n"
    "  --model-only  does not run an op alone, so any library will do\n"
    "  --op  runs the op NAME alone, in place of ZeroOut\n";

// `saved_model_cli show --all --dir MODEL` lists this name.
static const char kModelInput[] = "serving_default_x";

static void Check(const TF_Status* status, const char* what) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "error: cannot %s: %s\n", what, TF_Message(status));
  exit(1);
}

static TF_Tensor* ReadNumbers(char** words, int64_t count) {
  TF_Tensor* tensor =
      TF_AllocateTensor(TF_FLOAT, &count, 1, count * sizeof(float));
  float* values = TF_TensorData(tensor);
  for (int64_t i = 0; i < count; ++i) {
    char* end;
    values[i] = strtod(words[i], &end);
    if (end == words[i] || *end != '\0') {
      fprintf(stderr, "error: '%s' is not a number\n%s", words[i], kUsage);
      exit(2);
    }
  }
  return tensor;
}

static TF_Output Find(TF_Graph* graph, const char* name) {
  const TF_Output output = {TF_GraphOperationByName(graph, name), 0};
  if (output.oper == NULL || TF_OperationOutputType(output) != TF_FLOAT) {
    fprintf(stderr,
            "error: the model has no float tensor %s. Make it with "
            "save_model.py, or change the name in c_host.c.\n",
            name);
    exit(1);
  }
  return output;
}

// The one node that takes the input calls the model's function.
static TF_Output ResultOf(TF_Graph* graph, TF_Output input) {
  TF_Input call = {input.oper, 0};
  TF_OperationOutputConsumers(input, &call, 1);
  return Find(graph, TF_OperationName(call.oper));
}

// Prints what the session computes, and then ends the session.
static void Run(const char* label, TF_Session* session, TF_Output input,
                TF_Output output, TF_Tensor* x, TF_Status* status) {
  TF_Tensor* y = NULL;
  TF_SessionRun(session, NULL, &input, &x, 1, &output, &y, 1, NULL, 0, NULL,
                status);
  Check(status, "run the graph");
  const float* values = TF_TensorData(y);
  printf("%s:", label);
  for (int64_t i = 0; i < TF_TensorElementCount(y); ++i) {
    printf(" %.9g", values[i]);
  }
  printf("\n");
  TF_DeleteTensor(y);
  TF_DeleteSession(session, status);
  Check(status, "end the session");
}

// Null stands for ZeroOut.
static void RunOp(const char* op, TF_Tensor* x,
                  const TF_SessionOptions* options, TF_Status* status) {
  TF_Graph* graph = TF_NewGraph();
  TF_OperationDescription* node = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(node, "dtype", TF_FLOAT);
  const TF_Output input = {TF_FinishOperation(node, status), 0};
  Check(status, "add the input");

  node = TF_NewOperation(graph, op ? op : "ZeroOut", "y");
  TF_AddInput(node, input);
  const TF_Output output = {TF_FinishOperation(node, status), 0};
  Check(status, op ? "add the op" : "add ZeroOut");

  TF_Session* session = TF_NewSession(graph, options, status);
  Check(status, "start a session");
  Run(op ? op : "zero_out", session, input, output, x, status);
  TF_DeleteGraph(graph);
}

static void RunModel(const char* folder, TF_Tensor* x,
                     const TF_SessionOptions* options, TF_Status* status) {
  TF_Graph* graph = TF_NewGraph();
  const char* tag = "serve";
  TF_Session* session = TF_LoadSessionFromSavedModel(
      options, NULL, folder, &tag, 1, graph, NULL, status);
  Check(status, "load the model");
  const TF_Output input = Find(graph, kModelInput);
  Run("model", session, input, ResultOf(graph, input), x, status);
  TF_DeleteGraph(graph);
}

int main(int argc, char** argv) {
  const int model_only = argc > 1 && strcmp(argv[1], "--model-only") == 0;
  const char* op = argc > 2 && strcmp(argv[1], "--op") == 0 ? argv[2] : NULL;
  const int options_taken = op ? 2 : model_only;
  argc -= options_taken;
  argv += options_taken;
  if (argc < 4) {
    fputs(kUsage, stderr);
    return 2;
  }
  TF_Tensor* x = ReadNumbers(argv + 3, argc - 3);
  TF_Status* status = TF_NewStatus();

  // Load the op before any graph that holds it. It is never unloaded.
  if (strcmp(argv[1], "-") != 0) {
    TF_Library* library = TF_LoadLibrary(argv[1], status);
    Check(status, "load the op library");
    TF_DeleteLibraryHandle(library);
  }

  TF_SessionOptions* options = TF_NewSessionOptions();
  if (!model_only) RunOp(op, x, options, status);
  RunModel(argv[2], x, options, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteStatus(status);
  TF_DeleteTensor(x);
  return 0;
}
