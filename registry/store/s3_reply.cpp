#include "registry/store/s3_reply.hpp"

#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "schema/base/text.hpp"

namespace tfget::inline store {

S3Reply S3Reply::parse(const std::string& xml) {
  namespace tree = boost::property_tree;
  tree::ptree document;
  try {
    // A slow answer is kept alive with spaces.
    std::istringstream input{std::string(trim(xml))};
    tree::read_xml(input, document, tree::xml_parser::no_comments);
  } catch (const tree::ptree_error&) {
    return {};
  }
  S3Reply reply;
  for (const auto& [kind, top] : document) {
    reply.kind = kind;
    for (const auto& [name, element] : top) {
      if (name != "Contents" && name != "Upload") {
        reply.fields[name] = element.data();
        continue;
      }
      Fields& entry = reply.entries.emplace_back();
      for (const auto& [field, value] : element) {
        entry[field] = value.data();
      }
    }
  }
  return reply;
}

}  // namespace tfget::inline store
