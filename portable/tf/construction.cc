// Makes a Node from the attributes that TensorFlow holds.

#include "portable/private/exact_values.h"
#include "portable/tf/adapter.h"

namespace portable::internal::tf {
namespace {

class AttrReader {
 public:
  AttrReader(TF_OpKernelConstruction* construction, TF_Status* status)
      : construction_(construction), status_(status) {}

  DType dtype(const char* name) const {
    int number = 0;
    get(TF_OpKernelConstruction_GetAttrType, name, &number);
    return dtype_from_number(number);
  }

  AttrValue value(const char* name, AttrType type) const {
    int32_t count = 0, bytes = 0;  // Each is -1 where it does not apply.
    get(TF_OpKernelConstruction_GetAttrSize, name, &count, &bytes);
    AttrValue value;
    if (type.is_list && count <= 0) return value;
    if (type.kind == AttrKind::kBool) {
      const auto bits =
          settings(TF_OpKernelConstruction_GetAttrBool,
                   TF_OpKernelConstruction_GetAttrBoolList, name, count);
      value.ints.assign(bits.begin(), bits.end());
    } else if (type.kind == AttrKind::kInt) {
      value.ints =
          settings(TF_OpKernelConstruction_GetAttrInt64,
                   TF_OpKernelConstruction_GetAttrInt64List, name, count);
    } else if (type.kind == AttrKind::kString) {
      value.strings = strings(name, count, bytes);
    } else {
      const auto floats =
          settings(TF_OpKernelConstruction_GetAttrFloat,
                   TF_OpKernelConstruction_GetAttrFloatList, name, count);
      if (type.kind == AttrKind::kFloat) {
        value.floats = floats;
      } else {
        value.doubles.assign(floats.begin(), floats.end());
      }
    }
    return value;
  }

 private:
  template <typename Getter, typename... Arguments>
  void get(Getter getter, const char* name, Arguments... arguments) const {
    getter(construction_, name, arguments..., status_);
    throw_if_failed(status_);
  }

  template <typename T, typename ListGetter>
  std::vector<T> settings(void (*get_one)(TF_OpKernelConstruction*, const char*,
                                          T*, TF_Status*),
                          ListGetter get_list, const char* name,
                          int count) const {
    std::vector<T> values(count < 0 ? 1 : count);
    count < 0 ? get(get_one, name, values.data())
              : get(get_list, name, values.data(), count);
    return values;
  }

  std::vector<std::string> strings(const char* name, int count,
                                   int bytes) const {
    std::string storage(bytes < 0 ? 0 : bytes, '\0');
    if (count < 0) {
      get(TF_OpKernelConstruction_GetAttrString, name, storage.data(),
          storage.size());
      return {storage};
    }
    std::vector<char*> starts(count);
    std::vector<size_t> lengths(count);
    get(TF_OpKernelConstruction_GetAttrStringList, name, starts.data(),
        lengths.data(), count, storage.data(), storage.size());
    std::vector<std::string> values;
    for (int i = 0; i < count; ++i) values.emplace_back(starts[i], lengths[i]);
    return values;
  }

  TF_OpKernelConstruction* const construction_;
  TF_Status* const status_;
};

}  // namespace

void* create_kernel(const OpInfo& op, TF_OpKernelConstruction* construction,
                    bool is_for_xla) noexcept {
  const OwnedStatus status(TF_NewStatus());
  try {
    const AttrReader reader(construction, status.get());
    Attributes attributes;
    for (const auto& [name, type] : attribute_types(op)) {
      attributes.values.push_back(reader.value(name.c_str(), type));
    }
    if (has_exact_values(op)) {
      const AttrValue text = reader.value(kExactValues, {AttrKind::kString});
      apply_exact_values(op, text.strings[0], attributes.values);
    }
    List<DType> dtypes;
    for (const Names::TypeAttr& attr : op.names.type_attrs)
      dtypes.add(reader.dtype(attr.name));
    Serialized settings;
    if (is_for_xla) {
      for (const AttrValue& value : attributes.values)
        write_attribute(value, settings);
      for (const DType dtype : dtypes) settings.push_back(int(dtype));
    }
    return new Kernel{{op, attributes.values, dtypes, attributes.lengths(op)},
                      std::move(settings)};
  } catch (...) {
    set_to_current_failure(status.get());
    TF_OpKernelConstruction_Failure(construction, status.get());
    return nullptr;
  }
}

void destroy_kernel(void* kernel) noexcept {
  delete static_cast<Kernel*>(kernel);
}

}  // namespace portable::internal::tf
