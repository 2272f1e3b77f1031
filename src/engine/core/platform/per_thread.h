// An object of which each thread has its own, destroyed when the thread ends.
#pragma once

#ifdef __MINGW32__
#include <pthread.h>
#endif

namespace dusknet {

template <class T>
T& per_thread() {
#ifdef __MINGW32__
  // MinGW can free a thread_local's storage before its destructor runs (GCC bug 80816). A key's destructor is given its
  // object.
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* object) { delete static_cast<T*>(object); });
    return created;
  }();
  void* object = pthread_getspecific(key);
  if (!object) pthread_setspecific(key, object = new T);
  return *static_cast<T*>(object);
#else
  thread_local T object;
  return object;
#endif
}

}  // namespace dusknet
