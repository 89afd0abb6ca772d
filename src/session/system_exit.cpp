#include "session/system_exit.h"

#include <Python.h>

#include <utility>

#include "session/builtin_functions.h"

namespace tfmemprof {
namespace {

constinit PyObject* exit_listener = nullptr;
constinit getattrofunc original_getattro = nullptr;

PyObject* get_attribute(PyObject* exception, PyObject* name) {
    // Without a Python frame, the reader is the interpreter's own handler.
    if (PyEval_GetFrame() == nullptr && PyUnicode_Check(name) && PyUnicode_CompareWithASCIIString(name, "code") == 0) {
        PyObject* result = PyObject_CallOneArg(exit_listener, exception);
        if (result == nullptr) PyErr_Clear();
        Py_XDECREF(result);
    }
    return original_getattro(exception, name);
}

// Before Python 3.12, sys.exit sets an exception without creating its instance. A redirected built-in creates it.
void normalize_sys_exit() {
#if PY_VERSION_HEX < 0x030C0000
    PyObject* sys_exit = PySys_GetObject("exit");
    if (sys_exit == nullptr || !PyCFunction_CheckExact(sys_exit)) return;
    PyObject* copy = copy_builtin(sys_exit);
    redirect_builtin(sys_exit, copy);
    Py_DECREF(copy);
#endif
}

}  // namespace

void watch_system_exit(PyObject* listener) {
    Py_XDECREF(std::exchange(exit_listener, Py_NewRef(listener)));
    if (original_getattro != nullptr) return;
    original_getattro = std::exchange(reinterpret_cast<PyTypeObject*>(PyExc_SystemExit)->tp_getattro, get_attribute);
    normalize_sys_exit();
}

}  // namespace tfmemprof
