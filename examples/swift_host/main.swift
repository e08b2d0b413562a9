// Runs a custom op from Swift: alone, and inside a SavedModel.

import Foundation
import TensorFlowC

// `saved_model_cli show --all --dir MODEL` lists these names.
let (modelInput, modelOutput) = ("serving_default_x", "StatefulPartitionedCall")

// The program is short, so it leaves C's memory for the end of the process to free.
let (status, options) = (TF_NewStatus(), TF_NewSessionOptions())

func fail(_ message: String) -> Never {
  FileHandle.standardError.write(Data("\(message)\n".utf8))
  exit(1)
}

func check(_ what: String) {
  // TF_OK is a macro, which Swift does not see.
  if TF_GetCode(status) != TSL_OK {
    fail("error: cannot \(what): \(String(cString: TF_Message(status)))")
  }
}

func values(_ tensor: OpaquePointer?) -> UnsafeMutableBufferPointer<Float> {
  UnsafeMutableBufferPointer(
    start: TF_TensorData(tensor)?.assumingMemoryBound(to: Float.self),
    count: Int(TF_TensorElementCount(tensor)))
}

func readNumbers(_ words: ArraySlice<String>) -> OpaquePointer? {
  let bytes = words.count * MemoryLayout<Float>.size
  let tensor = TF_AllocateTensor(TF_FLOAT, [Int64(words.count)], 1, bytes)
  for (i, word) in words.enumerated() {
    guard let number = Float(word) else { fail("error: '\(word)' is not a number") }
    values(tensor)[i] = number
  }
  return tensor
}

func find(_ graph: OpaquePointer?, _ name: String) -> TF_Output {
  let output = TF_Output(oper: TF_GraphOperationByName(graph, name), index: 0)
  if output.oper == nil || TF_OperationOutputType(output) != TF_FLOAT {
    fail("error: the graph has no float tensor \(name)")
  }
  return output
}

func run(
  _ label: String, _ session: OpaquePointer?, _ input: TF_Output, _ output: TF_Output,
  _ x: OpaquePointer?
) {
  var y: OpaquePointer?
  TF_SessionRun(session, nil, [input], [x], 1, [output], &y, 1, nil, 0, nil, status)
  check("run the graph")
  print("\(label):", values(y).map { String(format: "%.9g", Double($0)) }.joined(separator: " "))
  TF_DeleteSession(session, status)
  check("end the session")
}

func runOp(_ op: String, _ x: OpaquePointer?) {
  let graph = TF_NewGraph()
  var node = TF_NewOperation(graph, "Placeholder", "x")
  TF_SetAttrType(node, "dtype", TF_FLOAT)
  TF_FinishOperation(node, status)
  check("add the input")

  node = TF_NewOperation(graph, op, "y")
  TF_AddInput(node, find(graph, "x"))
  TF_FinishOperation(node, status)
  check("add the op")

  let session = TF_NewSession(graph, options, status)
  check("start a session")
  run(op, session, find(graph, "x"), find(graph, "y"), x)
}

func runModel(_ folder: String, _ x: OpaquePointer?) {
  let graph = TF_NewGraph()
  let session = "serve".withCString {
    TF_LoadSessionFromSavedModel(options, nil, folder, [$0], 1, graph, nil, status)
  }
  check("load the model")
  run("model", session, find(graph, modelInput), find(graph, modelOutput), x)
}

let arguments = CommandLine.arguments
if arguments.count < 5 { fail("usage: swift_host OP LIBRARY MODEL NUMBER...") }
let x = readNumbers(arguments[4...])

// Load the op before any graph that holds it. It is never unloaded.
TF_LoadLibrary(arguments[2], status)
check("load the op library")

runOp(arguments[1], x)
runModel(arguments[3], x)
