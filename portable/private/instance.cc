// Makes the Instance of a node, or finds the one that it shares.

#include "portable/private/node.h"
#include "portable/private/shared_table.h"

namespace portable::internal {

std::shared_ptr<const Instance> instance_for(
    const OpInfo& op, const std::vector<AttrValue>& attrs,
    const List<DType>& dtypes, const Lengths& lengths) {
  const auto make = [&] { return std::make_shared<const Instance>(op, attrs); };
  if (!op.names.is_stateful || op.names.only_reads) return make();
  Serialized settings;
  for (const AttrValue& value : attrs) write_attribute(value, settings);
  for (const DType dtype : dtypes) settings.push_back(int(dtype));
  settings.insert(settings.end(), lengths.begin(), lengths.end());
  return find_or_make<Instance>(op, settings, make);
}

std::shared_ptr<const Instance> instance_for(const OpInfo& op,
                                             RawOptions options,
                                             const List<DType>&,
                                             const Lengths&) {
  return std::make_shared<const Instance>(op, options);
}

}  // namespace portable::internal
