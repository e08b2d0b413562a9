// Runs a custom op from Go: alone, and inside a SavedModel.
package main

/*
#cgo LDFLAGS: -l:libtensorflow_cc.so.2 -l:libtensorflow_framework.so.2
#include "tensorflow/c/c_api.h"
*/
import "C"

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"unsafe"
)

// `saved_model_cli show --all --dir MODEL` lists these names.
const modelInput, modelOutput = "serving_default_x", "StatefulPartitionedCall"

// The program is short, so it leaves C's memory for the end of the process to free.
var status, options = C.TF_NewStatus(), C.TF_NewSessionOptions()

func check(what string) {
	if C.TF_GetCode(status) != C.TF_OK {
		log.Fatalf("error: cannot %s: %s", what, C.GoString(C.TF_Message(status)))
	}
}

func values(tensor *C.TF_Tensor) []float32 {
	return unsafe.Slice((*float32)(C.TF_TensorData(tensor)), C.TF_TensorElementCount(tensor))
}

func readNumbers(words []string) *C.TF_Tensor {
	count := C.int64_t(len(words))
	tensor := C.TF_AllocateTensor(C.TF_FLOAT, &count, 1, C.size_t(count*C.sizeof_float))
	for i, word := range words {
		number, err := strconv.ParseFloat(word, 32)
		if err != nil {
			log.Fatalf("error: '%s' is not a number", word)
		}
		values(tensor)[i] = float32(number)
	}
	return tensor
}

func find(graph *C.TF_Graph, name string) C.TF_Output {
	output := C.TF_Output{oper: C.TF_GraphOperationByName(graph, C.CString(name))}
	if output.oper == nil || C.TF_OperationOutputType(output) != C.TF_FLOAT {
		log.Fatalf("error: the graph has no float tensor %s", name)
	}
	return output
}

func run(label string, session *C.TF_Session, input, output C.TF_Output, x *C.TF_Tensor) {
	var y *C.TF_Tensor
	C.TF_SessionRun(session, nil, &input, &x, 1, &output, &y, 1, nil, 0, nil, status)
	check("run the graph")
	fmt.Printf("%s:", label)
	for _, value := range values(y) {
		fmt.Printf(" %.9g", value)
	}
	fmt.Println()
	C.TF_DeleteSession(session, status)
	check("end the session")
}

func runOp(op string, x *C.TF_Tensor) {
	graph := C.TF_NewGraph()
	node := C.TF_NewOperation(graph, C.CString("Placeholder"), C.CString("x"))
	C.TF_SetAttrType(node, C.CString("dtype"), C.TF_FLOAT)
	C.TF_FinishOperation(node, status)
	check("add the input")

	node = C.TF_NewOperation(graph, C.CString(op), C.CString("y"))
	C.TF_AddInput(node, find(graph, "x"))
	C.TF_FinishOperation(node, status)
	check("add the op")

	session := C.TF_NewSession(graph, options, status)
	check("start a session")
	run(op, session, find(graph, "x"), find(graph, "y"), x)
}

func runModel(folder string, x *C.TF_Tensor) {
	graph, tag := C.TF_NewGraph(), C.CString("serve")
	session := C.TF_LoadSessionFromSavedModel(options, nil, C.CString(folder), &tag, 1, graph, nil, status)
	check("load the model")
	run("model", session, find(graph, modelInput), find(graph, modelOutput), x)
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 5 {
		log.Fatal("usage: go_host OP LIBRARY MODEL NUMBER...")
	}
	x := readNumbers(os.Args[4:])

	// Load the op before any graph that holds it. It is never unloaded.
	C.TF_LoadLibrary(C.CString(os.Args[2]), status)
	check("load the op library")

	runOp(os.Args[1], x)
	runModel(os.Args[3], x)
}
