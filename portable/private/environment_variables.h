// The environment variables that change an op at run time.

#ifndef PORTABLE_PRIVATE_ENVIRONMENT_VARIABLES_H_
#define PORTABLE_PRIVATE_ENVIRONMENT_VARIABLES_H_

#include <string>

namespace portable::internal {

// Describes the first misspelt name or value, or is empty. `entries` holds
// texts of the form NAME=VALUE, and ends with null.
std::string fault_in_variables(const char* const* entries);

// Does the same for this process, as it was at the first call.
const std::string& fault_in_variables();

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_ENVIRONMENT_VARIABLES_H_
