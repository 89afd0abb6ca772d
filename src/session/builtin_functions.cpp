#include "session/builtin_functions.h"

#include <Python.h>

#include <array>
#include <new>
#include <stdexcept>
#include <utility>

namespace tfmemprof {
namespace {

struct Redirection {
    PyMethodDef definition;
    PyObject* replacement;  // Never released.
};

constexpr size_t kMaxRedirections = 8;

constinit std::array<Redirection, kMaxRedirections> redirections{};
constinit size_t redirection_count = 0;

void remove_outermost_traceback_entry() {
    PyObject* type = nullptr;
    PyObject* value = nullptr;
    PyObject* traceback = nullptr;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback != nullptr) {
        auto* next = reinterpret_cast<PyObject*>(reinterpret_cast<PyTracebackObject*>(traceback)->tb_next);
        Py_XINCREF(next);
        Py_DECREF(std::exchange(traceback, next));
        PyException_SetTraceback(value, traceback != nullptr ? traceback : Py_None);
    }
    PyErr_Restore(type, value, traceback);
}

// A built-in receives only its module as context, so each redirection needs its own entry point.
template <size_t kIndex>
PyObject* call_replacement(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* keyword_names) {
    PyObject* result =
        PyObject_Vectorcall(redirections[kIndex].replacement, arguments, static_cast<size_t>(count), keyword_names);
    if (result == nullptr) remove_outermost_traceback_entry();
    return result;
}

constexpr auto kEntryPoints = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{&call_replacement<kIndex>...};
}(std::make_index_sequence<kMaxRedirections>());

PyCFunctionObject& cast_to_builtin(PyObject* function) {
    auto* builtin = reinterpret_cast<PyCFunctionObject*>(function);
    if (!PyCFunction_CheckExact(function) || builtin->m_self == nullptr || !PyModule_Check(builtin->m_self))
        throw std::invalid_argument("`function` must be a built-in function of a module");
    return *builtin;
}

PyObject* create_builtin(PyMethodDef* definition, const PyCFunctionObject& original) {
    PyObject* created = PyCFunction_NewEx(definition, original.m_self, original.m_module);
    if (created != nullptr) return created;
    PyErr_Clear();
    throw std::bad_alloc();
}

}  // namespace

PyObject* copy_builtin(PyObject* function) {
    const PyCFunctionObject& builtin = cast_to_builtin(function);
    return create_builtin(builtin.m_ml, builtin);
}

void redirect_builtin(PyObject* function, PyObject* replacement) {
    PyCFunctionObject& builtin = cast_to_builtin(function);
    if (redirection_count == kMaxRedirections) throw std::length_error("more than 8 built-in functions are redirected");
    const size_t index = redirection_count++;
    Redirection& redirection = redirections[index];
    redirection.replacement = Py_NewRef(replacement);
    redirection.definition = *builtin.m_ml;
    redirection.definition.ml_flags = METH_FASTCALL | METH_KEYWORDS;
    redirection.definition.ml_meth = reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(kEntryPoints[index]));
    // CPython does not export the vectorcall function for these flags, so it is read from a new built-in.
    PyObject* prototype = create_builtin(&redirection.definition, builtin);
    builtin.vectorcall = cast_to_builtin(prototype).vectorcall;
    builtin.m_ml = &redirection.definition;
    Py_DECREF(prototype);
}

}  // namespace tfmemprof
